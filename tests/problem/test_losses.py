"""What a loss says of models that have no weights, against the reference."""

import numpy as np
import pytest
from problems import every_form, problem_of

from mmlr_fast._problem.options import Options


@every_form
@pytest.mark.parametrize("sizes", [(5, 5, 5, 5), (40, 3, 2, 1), (1, 9, 20, 21)])
def test_the_totals_of_featureless_models(loss, n_classes, multi_class, sizes):
    y = np.repeat(np.arange(n_classes), sizes[:n_classes])
    X, options = np.zeros((len(y), 1)), {"loss": loss, "multi_class": multi_class}
    reference = problem_of(X, y, **options)
    function = Options(**options).loss_function(reference.is_joint)
    by_problem = [sizes[:n_classes]]
    if not reference.is_joint and n_classes > 2:
        by_problem = [(size, len(y) - size) for size in sizes[:n_classes]]
    optimum = reference.solve()

    at_zero = reference.objectives(np.zeros_like(optimum.coef))
    assert [function.total_at_zero(costs) for costs in by_problem] == pytest.approx(at_zero)
    bounds = np.array([function.least_constant_total(costs) for costs in by_problem])
    assert (bounds <= optimum.objectives * (1 + 1e-9)).all()
    is_exact = not reference.is_joint or loss != "mmlr"
    assert (bounds >= (1 - 1e-9 if is_exact else 0.7) * optimum.objectives).all()
