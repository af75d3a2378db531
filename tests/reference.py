"""The supplement's equations, transcribed as printed. Shares no code with zslab."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import gammaln


def student_t(queries, mean, shape, dof):
    d = len(mean)
    factor = cholesky(shape, lower=True)
    whitened = solve_triangular(factor, (queries - mean).T, lower=True)
    return (
        gammaln((dof + d) / 2)
        - gammaln(dof / 2)
        - d / 2 * np.log(dof * np.pi)
        - np.log(np.diag(factor)).sum()
        - (dof + d) / 2 * np.log1p((whitened**2).sum(axis=0) / dof)
    )


class Textbook:
    """Each method returns one column's (mean, shape, degrees of freedom)."""

    def __init__(self, X, y, kappa0, kappa1, m, s, shrinkage=0.0):
        X = np.asarray(X, np.float64)
        self.rows = {name: X[y == name] for name in np.unique(y)}
        self.d, self.kappa0, self.kappa1, self.m = X.shape[1], kappa0, kappa1, m
        self.mu0 = np.mean([rows.mean(axis=0) for rows in self.rows.values()], axis=0)
        varied = [name for name in self.rows if self.n(name) > 1]
        W = sum(self.scatter(name) / (self.n(name) - 1) for name in varied) / len(varied)
        W = W + shrinkage * np.diag(W).mean() * np.eye(self.d)
        self.Sigma0 = (m - self.d - 1) * W / s

    def n(self, name):
        return len(self.rows[name])

    def mean(self, name):
        return self.rows[name].mean(axis=0)

    def scatter(self, name):
        centred = self.rows[name] - self.mean(name)
        return centred.T @ centred

    def local(self, names):
        weights = [self.n(i) * self.kappa1 / (self.n(i) + self.kappa1) for i in names]
        kappa_bar = sum(weights) + self.kappa0
        total = sum(w * self.mean(i) for w, i in zip(weights, names, strict=True))
        return (total + self.kappa0 * self.mu0) / kappa_bar, 1 / (1 / kappa_bar + 1 / self.kappa1)

    def eq36(self, name, congeners):
        n, (mu_bar, kappa) = self.n(name), self.local(congeners)
        gap = self.mean(name) - mu_bar
        S_mu = n * kappa / (kappa + n) * np.outer(gap, gap)
        dof = n + sum(self.n(i) - 1 for i in congeners) + self.m - self.d + 1
        total = self.Sigma0 + sum(self.scatter(i) for i in congeners) + self.scatter(name) + S_mu
        mean = (n * self.mean(name) + kappa * mu_bar) / (n + kappa)
        return mean, (n + kappa + 1) / ((n + kappa) * dof) * total, dof

    def eq37(self, name):
        n, kappa = self.n(name), self.kappa0 * self.kappa1 / (self.kappa0 + self.kappa1)
        gap = self.mean(name) - self.mu0
        total = self.Sigma0 + self.scatter(name) + n * kappa / (n + kappa) * np.outer(gap, gap)
        dof = n + self.m - self.d + 1
        mean = (n * self.mean(name) + kappa * self.mu0) / (n + kappa)
        return mean, total * (n + kappa + 1) / ((n + kappa) * dof), dof

    def eq38(self, names):
        mu_bar, kappa = self.local(names)
        dof = sum(self.n(i) - 1 for i in names) + self.m - self.d + 1
        total = self.Sigma0 + sum(self.scatter(i) for i in names)
        return mu_bar, (kappa + 1) / (kappa * dof) * total, dof


def log_density(X, y, genus, queries, local_prior=False, **settings):
    book = Textbook(X, y, **settings)
    species_of = {name: list(np.unique(y[genus == name])) for name in np.unique(genus)}
    columns = []
    for name in np.unique(y):
        congeners = [i for i in species_of[genus[y == name][0]] if i != name]
        columns.append(book.eq36(name, congeners) if local_prior else book.eq37(name))
    columns += [book.eq38(names) for names in species_of.values()]
    queries = np.asarray(queries, np.float64)
    return np.column_stack([student_t(queries, *column) for column in columns])


def plain_network(network, sites):
    """The CNN's layers one after another, on a one-hot image."""
    from torch.nn.functional import one_hot

    image = one_hot(sites.long().clamp(max=4), 5)[:, None].to(network.head.weight.dtype)
    return network.dense(network.third(network.second(network.first(image))))
