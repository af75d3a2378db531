import sys

from zslab.cli import main

sys.exit(main())
