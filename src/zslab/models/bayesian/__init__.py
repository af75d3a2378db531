"""The Bayesian open-set classifier of Badirli et al., "Classifying the unknown".

Equation numbers and symbols are those of the paper's supplement. The generative model is

    Σⱼ ~ InverseWishart(Σ0, m)      the covariance that the species of genus j share
    μⱼ ~ N(μ0, Σⱼ/κ0)               the genus's mean, which the paper calls a local prior
    μⱼᵢ ~ N(μⱼ, Σⱼ/κ1)              the mean of its species i
    xⱼᵢₖ ~ N(μⱼᵢ, Σⱼ)               a specimen of that species

A query is given to the class whose posterior predictive distribution (PPD), a Student-t, has the
highest density there. The classes are the seen species, then the *surrogate classes*, each of which
stands for the undescribed species of a genus. The code calls a class a *column*, after its place in
the matrix of densities, and calls one setting of (κ0, κ1, m, s) a *prior*.

==============  ============================================================================
`statistics`    μ0, W and each species' n, x̄ and S (Algorithm 1; Eq 2 and 4)
`surrogates`    which seen classes make up each surrogate class
`predictive`    the parameters of the PPDs (Eq 21, 22, 30, 34 and 36 to 38)
`tiles`         their log densities, in low rank
`bounds`        cheap bounds on those, which rule out most columns
`scorer`        every query against every column
`shortlist`     each query against a few columns
`estimator`     `zslab.BZSL`, for scikit-learn
==============  ============================================================================
"""
