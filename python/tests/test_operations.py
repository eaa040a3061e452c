"""Each operation that the tracer lists gives what the real one does, at random and at edge arguments."""

import cmath
import itertools
import math
import operator
import re

import numpy as np
import pytest
import scipy
import scipy.interpolate
import scipy.linalg
import scipy.spatial.distance
from pytest import approx
from scipy import stats

import sa_jit
from sa_jit._trace import routines
from sa_jit._trace.distributions import FAMILIES
from sa_jit._trace.operations import OPERATIONS
from sa_jit._trace.replacements import CMATH, MATH

pytestmark = pytest.mark.filterwarnings("ignore")
EDGES = [-40, -3, -2.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 40]
SPECIAL = [math.nan, math.inf, -math.inf]


def really(f, x):
    """NaN where the point is outside the problem."""
    try:
        value = complex(f(np.array(x, dtype=float)))
    except (ValueError, ArithmeticError):
        return math.nan
    return value.real if cmath.isfinite(value) and not value.imag else math.nan


def assert_same(f, points, bounds=(-50, 50), are_poles_left=True, **keywords):
    """A pole that the variables only pass through may be undefined, but then the points beside it are right."""
    problem = sa_jit.Problem.from_function(f, [bounds] * len(points[0]), **keywords)
    for x in np.array(points, dtype=float):
        expected, value = really(f, x), problem.value(x)
        if math.isnan(value) and not math.isnan(expected) and are_poles_left and (x % 0.5 == 0).any():
            nearby = [x + 1e-3 * np.array(signs) for signs in itertools.product([-1, 1], repeat=len(x))]
            assert any(problem.value(each) == approx(really(f, each), rel=1e-9, abs=1e-12) for each in nearby), x
        else:
            assert (value if math.isfinite(value) else math.nan) == approx(expected, 1e-9, 1e-12, nan_ok=True), x


def arguments(count, edges=EDGES):
    return [*itertools.product(edges, repeat=count), *np.random.RandomState(0).uniform(-4, 4, (30, count))]


def named(name):
    return (
        np._core.umath.clip
        if name == "numpy.clip"
        else operator.attrgetter(name.partition(".")[2])(np if name.startswith("numpy") else scipy)
    )


# Those that are followed only on some arguments, and how to make such ones.
RESTRICTED = {
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor", "invert"], lambda x: x > 0),
    **dict.fromkeys(["jv", "iv"], lambda x: (3, x[1])),
    "voigt_profile": lambda x: (x[0], abs(x[1]) + 0.1, abs(x[2])),
    "wofz": lambda x: (x[0] + 1j * abs(x[0] - 1),),
    **dict.fromkeys(["beta", "betaln"], lambda x: x + [0.125, 0.25]),
}


def of_vector(name):
    ufunc, make = named(name), RESTRICTED.get(name.rpartition(".")[2], lambda x: x)
    return lambda x: ufunc(*make(x)).real if name.endswith("wofz") else ufunc(*make(x))


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_ufunc_on_real_numbers(name):
    count = named(name).nin
    assert_same(of_vector(name), arguments(count, EDGES if count < 3 else EDGES[1::2]))


def telling(f):
    """With a number for each kind of value that is not finite."""
    return lambda x: np.nan_to_num(f(x) * 1.0, nan=1234.0, posinf=2345.0, neginf=3456.0)


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_ufunc_on_integers_with_its_poles(name):
    points = list(itertools.product(range(-3, 4), repeat=named(name).nin))
    least = 1 if "beta" in name else -3
    points = [x for x in points if min(x) >= least]
    assert_same(telling(of_vector(name)), points, (least, 3), are_poles_left=False, integrality=True)


@pytest.mark.parametrize("name", [name for name in OPERATIONS if name.rpartition(".")[2] not in RESTRICTED])
def test_a_ufunc_on_nan_and_infinities_is_right_or_refused(name):
    ufunc, followed = named(name), 0
    for place, odd in itertools.product(range(ufunc.nin), SPECIAL):

        def f(x, place=place, odd=odd):
            return ufunc(*(np.where(x[k] > 1.2, odd, x[k]) if k == place else x[k] for k in range(len(x))))

        try:
            assert_same(telling(f), list(itertools.product([-2.3, -0.6, 0.35, 1.1, 3.2], repeat=ufunc.nin)), (-4, 4))
            followed += 1
        except sa_jit.TraceError as why:
            assert "not followed" in str(why)
    assert followed


def handled(f):
    def function(x):
        try:
            return f(*x)
        except (ValueError, ZeroDivisionError):
            return 1234.0
        except OverflowError:
            return 2345.0

    return function


# Each is read from `math` within the function, as a user's would be.
MATH_CALLS = {
    **{name: lambda a, name=name: getattr(math, name)(a) for name in [*MATH, "floor", "ceil", "trunc"]},
    **{
        name: lambda a, b, name=name: getattr(math, name)(a, b)
        for name in "pow atan2 fmod copysign hypot isclose log".split()
    },
    "dist": lambda a, b: math.dist([a, b], [1, 2]),
    "modf": lambda a: math.modf(a)[0] + 3 * math.modf(a)[1],
    "factorial": lambda a: math.factorial(int(a)),
    "exp": lambda a: math.exp(19 * a),
    "divide": lambda a, b: float(a) / float(b),
    "floordiv": lambda a, b: float(a) // float(b),
    "mod": lambda a, b: float(a) % float(b),
    "power": lambda a, b: float(a) ** int(b),
    "round": lambda a: round(a) + round(float(a), 1),
    "max": lambda a, b: max(np.sqrt(a), np.sqrt(b), 0.7) + min(1.2, np.sqrt(b)),
}


@pytest.mark.parametrize("name", [name for name in MATH_CALLS if name not in MATH or hasattr(math, name)])
def test_python_raises_where_it_really_does(name):
    f = MATH_CALLS[name]
    points = arguments(f.__code__.co_argcount - len(f.__defaults__ or ()))
    assert_same(handled(f), points, are_poles_left=False)
    assert_same(lambda x: f(*x), points)


@pytest.mark.parametrize("name", CMATH)
@pytest.mark.parametrize("part", ["real", "imag"])
def test_a_complex_function(name, part):
    points = [x for x in arguments(2, EDGES[1:-1]) if any(x)]
    assert_same(lambda x: getattr(getattr(cmath, name)(complex(*x)), part), points, (-5, 5))


TYPES = {
    "bool": lambda a: a > 0,
    "python bool": lambda a: float(a) > 0,
    "int": lambda a: np.int64(a),
    "python int": lambda a: int(a),
    "float": lambda a: a,
    "array of bools": lambda a: np.array([a]) > 0,
}


@pytest.mark.parametrize("function", "add sub mul truediv floordiv mod lt eq".split())
def test_an_operator_depends_on_the_types(function):
    function = getattr(operator, function)
    for left, right in itertools.product(TYPES.values(), repeat=2):

        def f(x, left=left, right=right):
            return np.sum(function(left(x[0]), right(x[1])))

        try:
            dtype = np.asarray(function(left(np.float64(1)), right(np.float64(1)))).dtype
        except TypeError:
            dtype = None
        if dtype not in (bool, int, float) or dtype is None:
            with pytest.raises(sa_jit.TraceError):
                sa_jit.Problem.from_function(f, [(-3, 3)] * 2)
        else:
            assert_same(f, list(itertools.product([-2, 0, 1, 3], repeat=2)), (-3, 3), False, integrality=True)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_distribution_with_its_support_and_tails(name):
    own = getattr(stats, name)
    methods = ["pmf", "logpmf"] if hasattr(own, "pmf") else ["pdf", "logpdf"]
    methods += ["cdf", "sf", "logcdf", "logsf"] if FAMILIES[name].tails else []
    shapes = list(itertools.product([-1.5, 0.25, 3], repeat=own.numargs))
    scales = [()] if hasattr(own, "pmf") else [(0.5,), (-1,)]
    values = [-45, -2.25, 0.375, 1, 1.25, 2, 3, 5, 45]
    points = [(x, *shape, loc, *scale) for x in values for shape in shapes for loc in (0, -1) for scale in scales]
    for method in methods:
        assert_same(lambda x, method=method: getattr(getattr(stats, name), method)(*x), points, are_poles_left=False)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_density_of_data_at_the_ends_of_its_support(name):
    method = "pmf" if hasattr(getattr(stats, name), "pmf") else "pdf"

    def f(x):
        shapes = [2, x[0]] if name in ("binom", "nbinom") else [x[0]] * getattr(stats, name).numargs
        return x[0] * getattr(getattr(stats, name), method)(np.array([-1, 0, 1, 2, 3]), *shapes).sum()

    assert_same(f, [[0.25], [0.5], [1], [2], [3.5]], (0.1, 4))


DATA = np.array([0.5, -1.0, 2.0, 3.0])
# The arguments of each function of arrays, if they are not just a vector of four numbers. `m` is that as a matrix.
CALLS = {
    "x, 2": "tile repeat roll resize delete split array_split hsplit pad partition",
    "x, x[::-1]": """dot outer vdot append kron inner convolve correlate polyadd polysub polymul polyval isclose
        allclose isin array_equal meshgrid broadcast_arrays euclidean sqeuclidean cityblock""",
    "[x, DATA]": "concatenate stack hstack vstack dstack column_stack block",
    "m": "diagonal trace tril triu fliplr flipud rot90 transpose matrix_transpose unstack pdist",
    "m, m.T": "tensordot cdist",
    "m @ m.T + np.eye(2)": "cholesky cho_factor inv det slogdet",
    "m @ m.T + np.eye(2), x[:2]": "solve solve_triangular",
    "scipy.linalg.cho_factor(m @ m.T + np.eye(2), lower=True), m": "cho_solve",
    "m, 0, 1": "swapaxes moveaxis",
    "m, 1": "rollaxis expand_dims vsplit",
    "x, (1, 4)": "reshape broadcast_to",
    "x > 0, x": "compress extract",
    "x > 0, x, DATA": "where",
    "[x > 1, x > 0], [x, DATA], 3": "select",
    "x, [x > 0, x > 1], [np.sin, 2, -1]": "piecewise",
    "x, -1, x[0]": "clip",
    "x, [-1, 0, 2], x[:3]": "interp",
    "x[:3], x[1:]": "cross",
    "x, 1, x[0]": "insert",
    "x, np.array([3, 0]), 0": "take take_along_axis",
    "DATA[[1, 0, 2]], x[0]": "searchsorted",
    "'i,i', x, x": "einsum",
    "x, 3": "sliding_window_view",
    "x, 0.3": "quantile percentile",
    "x, int": "astype",
    "x[0], x[1], 3": "linspace",
    "3, x[0]": "full",
    "x, x[0]": "full_like",
    "np.sum, 0, m": "apply_along_axis",
    "x * x": "lambertw",
    "np.log(np.where(x > -1.5, x, 1))": "nansum nanprod nanmean nanvar nanstd nanmin nanmax nanmedian",
    "np.log(x), True, 7, 8, 9": "nan_to_num",
    "x + 1j * x[::-1]": "angle real imag isreal iscomplexobj isrealobj",
    "m.copy(), x[3]": "copyto fill_diagonal",
    "x.copy(), [2], x[0]": "put",
    "x.copy(), DATA > 1, x[0]": "place putmask",
    "np.int64(x[0] > 0) + 1": "zeros ones",
}
CALL_OF = {name: call for call, names in CALLS.items() for name in names.split()}
ON_OBJECTS = routines.MOVING + routines.ADDING + routines.COMPARING + routines.FILLING
ARRAY_FUNCTIONS = [*routines.ROUTINES, *(f"numpy.{name}" for name in ON_OBJECTS if hasattr(np, name))]
ARRAY_FUNCTIONS += ["numpy.lib.stride_tricks.sliding_window_view"]
# These give no numbers, or arbitrary ones.
ARRAY_FUNCTIONS = [name for name in ARRAY_FUNCTIONS if not name.endswith(("empty", "empty_like", "result_type"))]


def weighed(result):
    """One number that depends on each item, its place and its dtype."""
    parts = result if isinstance(result, (list, tuple)) else [result]
    flat = np.concatenate([np.ravel(part) for part in parts])
    return np.sum((flat.real + 2.0 * flat.imag) * np.sqrt(np.arange(1, len(flat) + 1))) + "bifc".index(flat.dtype.kind)


def array_function(name, prepare):
    module, _, short = name.rpartition(".")
    result = "given[0]" if short in routines.FILLING else "result[2]" if short == "partition" else "result"
    result = "np.triu(result[0])" if short == "cho_factor" else result
    scope = {"np": np, "numpy": np, "scipy": scipy, "DATA": DATA, "weighed": weighed}
    exec(
        f"def f(x):\n x = {prepare}\n m = x.reshape(2, 2)\n given = [{CALL_OF.get(short, 'x')}]\n"
        f" result = {name}(*given)\n return weighed({result})",
        scope,
    )
    return scope["f"]


@pytest.mark.parametrize("name", ARRAY_FUNCTIONS)
def test_a_function_of_arrays(name):
    points = [*np.random.RandomState(1).uniform(-3, 3, (12, 4)), [-2.5, -0.5, 0.5, 1.5]]
    points += [[1, 1, -1, 2]] * (name != "numpy.argsort")
    assert_same(array_function(name, "x"), points, (-3, 3))


@pytest.mark.parametrize("prepare", ["x.astype(int)", "x > 0"])
@pytest.mark.parametrize("name", [*routines.KEEPING_DTYPE, "numpy.cumsum", "numpy.diff", "numpy.tril", "numpy.mean"])
def test_a_function_of_integers_or_booleans_is_right_or_refused(name, prepare):
    try:
        assert_same(array_function(name, prepare), np.random.RandomState(2).uniform(-3, 3, (12, 4)), (-3, 3))
    except sa_jit.TraceError as why:
        assert re.search("not followed|raises TypeError|raises UFuncTypeError", str(why))


@pytest.mark.parametrize(
    "method",
    """item() tolist() sum() mean() min() max() prod() std() var() any() all() copy() squeeze() conj() conjugate()
    round(1) clip(0,1) astype(int) ravel()[0] flatten()[0] reshape(1,1)[0,0] cumsum()[0] cumprod()[0] transpose() T real
    imag size ndim dtype.itemsize is_integer()""".split(),
)
def test_a_method_of_a_scalar(method):
    assert_same(eval(f"lambda x: x[0] + (x[0] * 3).{method}"), arguments(1), are_poles_left=False)


KNOTS = np.array([-2, -1.2, -0.1, 0.4, 1.5, 2.0])
HEIGHTS = np.array([1, 3, 2, -1, 0.5, 1.0])
SPLINES = {
    "cubic": scipy.interpolate.CubicSpline(KNOTS, HEIGHTS),
    "periodic": scipy.interpolate.CubicSpline(KNOTS, HEIGHTS, bc_type="periodic"),
    "pchip": scipy.interpolate.PchipInterpolator(KNOTS, HEIGHTS, extrapolate=False),
    "b-spline": scipy.interpolate.make_interp_spline(KNOTS, HEIGHTS, k=2),
}


@pytest.mark.parametrize("spline", SPLINES.values(), ids=SPLINES)
def test_a_spline_and_its_slope(spline):
    assert_same(lambda x: spline(x[0]) + 3 * spline(x, 1)[0], [*arguments(1), *KNOTS[:, None]], (-50, 50), False)


def test_the_imaginary_part_of_wofz_is_refused():
    with pytest.raises(sa_jit.TraceError, match="imaginary part"):
        sa_jit.Problem.from_function(lambda x: scipy.special.wofz(x[0] + 1j).imag, [(-1, 1)])
