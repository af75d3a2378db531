defaults:
  - two_views/base@_here_
  - _self_

_target_: zslab.embed.fusion.SideBySide
