"""Gaussian processes that tell, from the speeds of known points, the speed that each candidate may well reach."""

import numpy as np

# Only a search should pay for importing SciPy's parts, which load on first use.
import scipy

from wgslbench.kernel.dtypes import Array

# The deviations above its predicted speed that a candidate is credited with.
OPTIMISM = 1.5
# Guesses and bounds: the distance over which a speed changes, in doublings, and the variance that is only scatter.
LENGTH, LENGTHS = 3.0, (1.0, 12.0)
SCATTER, SCATTERS = 0.03, (0.003, 0.5)
MAX_FITTING_STEPS = 15


def smooth(known: Array, speeds: Array, candidates: Array) -> Array:
    """Follows trends. It learns how much each column matters, by maximum likelihood."""
    columns = known.shape[1]
    fit = scipy.optimize.minimize(
        _surprise,
        np.log([*[LENGTH] * columns, SCATTER]),
        (np.square(known[:, None] - known), _standardised(speeds)),
        jac=True,
        bounds=np.log([*[LENGTHS] * columns, SCATTERS]),
        options={"maxiter": MAX_FITTING_STEPS},
    )
    lengths, scatter = np.exp(fit.x[:-1]), np.exp(fit.x[-1])
    within, across = (scipy.spatial.distance.cdist(known / lengths, other / lengths) for other in (known, candidates))
    return _promise(_matern(within)[0], _matern(across)[0], scatter, speeds)


def rugged(known: Array, speeds: Array, candidates: Array) -> Array:
    """Follows cliffs. Like a forest of trees, it takes points to be alike by how few splits would part them."""
    within, across = (scipy.spatial.distance.cdist(known, other, "cityblock") for other in (known, candidates))
    reach = within.mean()
    return _promise(np.exp(-within / reach), np.exp(-across / reach), SCATTER, speeds)


def _standardised(speeds: Array) -> Array:
    return np.asarray((speeds - speeds.mean()) / (speeds.std() or 1))


def _matern(distance: Array) -> tuple[Array, Array]:
    """Matérn's covariance of order 5/2, and its derivative by a log length over that column's squared distance."""
    scaled = np.sqrt(5) * distance
    decay = np.exp(-scaled)
    return (1 + scaled + scaled**2 / 3) * decay, 5 / 3 * (1 + scaled) * decay


def _surprise(logs: Array, squares: Array, speeds: Array) -> tuple[float, Array]:
    """The negative log likelihood of these log lengths and log scatter, and its gradient."""
    shares, scatter, identity = squares * np.exp(-2 * logs[:-1]), np.exp(logs[-1]), np.eye(len(speeds))
    covariance, slope = _matern(np.sqrt(shares.sum(axis=2)))
    factor = scipy.linalg.cho_factor(covariance + scatter * identity)
    weights = scipy.linalg.cho_solve(factor, speeds)
    residual = (scipy.linalg.cho_solve(factor, identity) - np.outer(weights, weights)) / 2
    gradient = np.append(np.einsum("ij,ijk->k", residual * slope, shares), scatter * residual.trace())
    return float(speeds @ weights / 2 + np.log(factor[0].diagonal()).sum()), gradient


def _promise(within: Array, across: Array, scatter: float, speeds: Array) -> Array:
    """From the covariances among the known points, and between them and the candidates."""
    weights = scipy.linalg.solve(within + scatter * np.eye(len(speeds)), across, assume_a="pos")
    deviation = np.sqrt(np.maximum(1 + scatter - (weights * across).sum(axis=0), 0))
    return np.asarray(_standardised(speeds) @ weights + OPTIMISM * deviation)
