"""The model behind `zslab identify`.

An index finds a query's neighbours among the references. Where reads share a window, a
substitution model and BZSL add evidence on those neighbours' taxa. A calibrator, which is fitted
on records held out of the library, turns the evidence into a probability at every rank.
"""
