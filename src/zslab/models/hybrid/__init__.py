"""The model behind `zslab identify`: nearest references and BZSL, weighed by what a library shows.

library → units → reference → evidence → judge, which is fitted on episodes cut from the library.
"""
