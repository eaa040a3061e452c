"""NumPy's and scipy's ufuncs on single values, in terms of the operations that a model has."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._native import TraceError
from .graph import OPERATIONS, Node, Scalar, operand_value, reached

# Deeper in two branches than this, their common parts are not looked for.
DEEPEST_FACTORING = 200
ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power}


class Complex(Scalar):
    __slots__ = ("imag", "real")

    def __init__(self, real: Any, imag: Any) -> None:
        self.real, self.imag = real, imag


def is_complex(value: Any) -> bool:
    return isinstance(value, (Complex, complex))


def is_number(value: Any, number: float) -> bool:
    return not isinstance(value, Scalar) and bool(value == number)


def is_infinite(value: Any) -> bool:
    return isinstance(value, float) and math.isinf(value)


def real(operation: str, on_numbers: Callable[..., Any]) -> Callable[..., Any]:
    """One of a model's own operations."""

    def operate(*operands: Any) -> Any:
        if any(map(is_complex, operands)):
            raise TraceError(f"`{operation}` of a complex number cannot be traced")
        for operand in operands:
            if type(operand) is Node:
                return operand.graph.node(operation, *operands)
        return np.asarray(on_numbers(*map(np.float64, operands))).item()

    return operate


def special(operation: str, name: str) -> Callable[..., Any]:
    """One that scipy.special has under this name. Only a function that uses scipy gives it plain numbers."""

    def on_numbers(*numbers: float) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*numbers).real

    return real(operation, on_numbers)


_add, _sub, _mul, _div, _pow = (real(*each) for each in ARITHMETIC.items())
_exp, _log, _sqrt, _abs = real("exp", np.exp), real("ln", np.log), real("sqrt", np.sqrt), real("abs", np.abs)
_sin, _cos, _sinh, _cosh = (real(name, getattr(np, name)) for name in ("sin", "cos", "sinh", "cosh"))
_min, _max, _neg = real("min", np.minimum), real("max", np.maximum), real("neg", np.negative)
_less, _less_equal, _equal = real("<", np.less), real("<=", np.less_equal), real("==", np.equal)
floor, ceil, sign, mod = real("floor", np.floor), real("ceil", np.ceil), real("sign", np.sign), real("mod", np.mod)
hypot, atan2, log1p = real("hypot", np.hypot), real("atan2", np.arctan2), real("log1p", np.log1p)
_round = real("round", lambda x: np.trunc(x + np.copysign(0.5, x)))
lgamma, gamma = real("lgamma", math.lgamma), special("gamma", "gamma")
erfc, erfcx = real("erfc", math.erfc), special("erfcx", "erfcx")
besselj, besseli = special("besselj", "jv"), special("besseli", "iv")


def add(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        return Complex(add(a.real, b.real), add(a.imag, b.imag))
    return b if is_number(a, 0) else a if is_number(b, 0) else _add(a, b)


def subtract(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        return Complex(subtract(a.real, b.real), subtract(a.imag, b.imag))
    return a if is_number(b, 0) else _sub(a, b)


def multiply(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        ac, bd, ad, bc = (
            multiply(*pair) for pair in [(a.real, b.real), (a.imag, b.imag), (a.real, b.imag), (a.imag, b.real)]
        )
        return Complex(subtract(ac, bd), add(ad, bc))
    for factor, other in (a, b), (b, a):
        if is_number(factor, 1):
            return other
        if is_number(factor, 0) and isinstance(other, Node) and defined(other) is True:
            return 0.0
    return _mul(a, b)


def divide(a: Any, b: Any) -> Any:
    if is_complex(b):
        return divide(multiply(a, conjugate(b)), add(power(b.real, 2), power(b.imag, 2)))
    return Complex(divide(a.real, b), divide(a.imag, b)) if is_complex(a) else _div(a, b)


def negative(a: Any) -> Any:
    return Complex(_neg(a.real), _neg(a.imag)) if is_complex(a) else _neg(a)


def conjugate(a: Any) -> Any:
    return Complex(a.real, _neg(a.imag)) if is_complex(a) else a


def absolute(a: Any) -> Any:
    return hypot(a.real, a.imag) if is_complex(a) else _abs(a)


def angle(a: Any) -> Any:
    return atan2(a.imag, a.real)


def _polar(size: Any, turn: Any) -> Complex:
    return Complex(multiply(size, _cos(turn)), multiply(size, _sin(turn)))


def exp(a: Any) -> Any:
    return _polar(_exp(a.real), a.imag) if is_complex(a) else _exp(a)


def log(a: Any) -> Any:
    return Complex(_log(absolute(a)), angle(a)) if is_complex(a) else _log(a)


def sqrt(a: Any) -> Any:
    return power(a, 0.5) if is_complex(a) else _sqrt(a)


def power(a: Any, b: Any) -> Any:
    if is_complex(b):
        return exp(multiply(b, log(Complex(a.real, a.imag))))
    if not is_complex(a):
        if is_number(a, -1) and isinstance(b, Node) and is_whole(b):
            return 1 - 2 * mod(b, 2)
        return _exp(b) if is_number(a, math.e) else _pow(a, b)
    if isinstance(b, Node) or b != round(b):
        return _polar(_pow(absolute(a), b), multiply(b, angle(a)))
    if b <= 0:
        return divide(1.0, power(a, -b)) if b else 1.0
    half = power(a, b // 2)
    return multiply(multiply(half, half), a if b % 2 else 1.0)


def _wave(own: Any, real_part: tuple[Any, Any], imaginary: tuple[Any, Any], direction: int) -> Callable[[Any], Any]:
    def wave(a: Any) -> Any:
        if not is_complex(a):
            return own(a)
        parts = [multiply(f(a.real), g(a.imag)) for f, g in (real_part, imaginary)]
        return Complex(parts[0], multiply(direction, parts[1]))

    return wave


sin, cos = _wave(_sin, (_sin, _cosh), (_cos, _sinh), 1), _wave(_cos, (_cos, _cosh), (_sin, _sinh), -1)
sinh, cosh = _wave(_sinh, (_sinh, _cos), (_cosh, _sin), 1), _wave(_cosh, (_cosh, _cos), (_sinh, _sin), 1)


def _ratio(name: str, top: Any, bottom: Any) -> Callable[[Any], Any]:
    own = real(name, getattr(np, name))
    return lambda a: divide(top(a), bottom(a)) if is_complex(a) else own(a)


def summed(terms: Sequence[Any]) -> Any:
    if any(map(is_complex, terms)):
        return Complex(summed([term.real for term in terms]), summed([term.imag for term in terms]))
    nodes = [term for term in terms if type(term) is Node]
    rest = sum(term for term in terms if type(term) is not Node)
    return add(nodes[0].graph.node("sum", *nodes) if len(nodes) > 1 else nodes[0], rest) if nodes else rest


def is_truth(a: Any) -> bool:
    return a.is_truth if type(a) is Node else isinstance(a, bool)


def is_whole(a: Node) -> bool:
    def is_whole_leaf(node: Node) -> bool:
        if node.operation == "x":
            return bool(node.graph.whole[node.value])
        return (
            node.is_truth
            or node.operation in ("floor", "ceil", "round")
            or (node.operation == "number" and node.value % 1 == 0)
        )

    closed = ("add", "sub", "mul", "neg", "sum", "abs", "min", "max", "mod", "select")
    return all(node.operation in closed for node in reached([a], lambda node: not is_whole_leaf(node)))


def truth(a: Any) -> Any:
    if not isinstance(a, Scalar):
        return bool(a)
    return a if is_truth(a) else logical_not(equal(a, 0))


def select(condition: Any, a: Any, b: Any, depth: int = 0) -> Any:
    """What both sides share is taken out, so that a branch in a loop leaves a sum of small choices."""
    condition = truth(condition)
    if not isinstance(condition, Node):
        return a if condition else b
    if is_complex(a) or is_complex(b):
        return Complex(select(condition, a.real, b.real), select(condition, a.imag, b.imag))
    if a is True and b is False:
        return condition
    graph = condition.graph
    then, otherwise = graph.operand(a), graph.operand(b)
    if then is otherwise:
        return a
    if then.operation == otherwise.operation and then.operands and not then.is_truth and depth < DEEPEST_FACTORING:
        pairs = list(zip(then.operands, otherwise.operands, strict=False))
        differing = [k for k, (p, q) in enumerate(pairs) if p is not q]
        # An exponent or an order must stay a constant, and a total must keep its rows.
        is_free = then.operation not in ("select", "total", "besselj", "besseli") and (then.operation, differing) != (
            "pow",
            [1],
        )
        if len(differing) == 1 and is_free and len(then.operands) == len(otherwise.operands):
            operands: list[Any] = list(then.operands)
            p, q = pairs[differing[0]]
            operands[differing[0]] = select(condition, operand_value(p), operand_value(q), depth + 1)
            return graph.node(then.operation, *operands)
    for whole, part, is_then in (then, otherwise, True), (otherwise, then, False):
        if whole.operation in ("add", "sub") and whole.operands[0] is part:
            extra = operand_value(whole.operands[1])
            return graph.node(
                whole.operation, part, graph.node("select", condition, *((extra, 0) if is_then else (0, extra)))
            )
    return graph.node("select", condition, then, otherwise)


def logical_not(a: Any) -> Any:
    if isinstance(a, Node) and a.operation in ("<", "<="):
        return a.graph.node("<=" if a.operation == "<" else "<", *a.operands[::-1])
    return select(a, False, True)


def logical_and(a: Any, b: Any) -> Any:
    return a if a is b and is_truth(a) else select(a, truth(b), False)


def logical_or(a: Any, b: Any) -> Any:
    return select(a, True, truth(b))


def logical_xor(a: Any, b: Any) -> Any:
    return select(a, logical_not(b), truth(b))


def _of_truths(operation: Callable[..., Any]) -> Callable[..., Any]:
    def operate(*operands: Any) -> Any:
        if not all(map(is_truth, operands)):
            raise TraceError("`&`, `|`, `^` and `~` can be traced only on comparisons")
        return operation(*operands)

    return operate


def _own_domain(node: Node) -> Any:
    a, b = (operand_value(node.operands[k]) for k in (0, -1))
    if node.operation == "pow":
        if isinstance(b, Node) or b % 1:
            return less(0, a) if isinstance(b, Node) or b < 0 else less_equal(0, a)
        return True if b >= 0 else truth(a)
    domain = _DOMAINS.get(node.operation)
    return True if domain is None else domain(a, b)


_DOMAINS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(["ln", "log2", "log10"], lambda a, _: less(0, a)),
    **dict.fromkeys(["asin", "acos"], lambda a, _: less_equal(_abs(a), 1)),
    **dict.fromkeys(["div", "mod"], lambda _, b: truth(b)),
    **dict.fromkeys(["gamma", "lgamma", "digamma"], lambda a, _: logical_or(less(0, a), mod(a, 1))),
    "sqrt": lambda a, _: less_equal(0, a),
    "log1p": lambda a, _: less(-1, a),
    "acosh": lambda a, _: less_equal(1, a),
    "atanh": lambda a, _: less(_abs(a), 1),
    "lambertw": lambda a, _: less_equal(-1 / math.e, a),
}


def defined(a: Any) -> Any:
    """The condition that a value is finite, which a model cannot ask of it directly."""
    if is_complex(a):
        return logical_and(defined(a.real), defined(a.imag))
    if not isinstance(a, Node):
        return math.isfinite(a)
    known = a.graph.domains
    for node in reached([a], lambda node: node.number not in known):
        parts = [known[operand.number] for operand in node.operands]
        if node.operation in ("number", "column"):
            own = node.graph.column(np.atleast_1d(np.isfinite(node.value)))
        elif node.operation == "select":
            own = logical_and(parts[0], select(node.operands[0], parts[1], parts[2]))
        elif node.operation == "total":
            failing = logical_not(parts[0])
            own = equal(node.graph.total(failing), 0) if isinstance(failing, Node) and failing.rows else parts[0]
        else:
            own = functools.reduce(logical_and, [*parts, _own_domain(node)]) if parts else True
        known[node.number] = own
    return known[a.number]


def _extent(a: Any) -> tuple[float, float]:
    if not isinstance(a, Node):
        return a, a
    return (a.graph.lower[a.value], a.graph.upper[a.value]) if a.operation == "x" else (-math.inf, math.inf)


def _comparison(own: Callable[..., Any], holds: Callable[[float, float], Any]) -> Callable[[Any, Any], Any]:
    """One that the variables' bounds settle is no branch."""

    def compare(a: Any, b: Any) -> Any:
        if (isinstance(a, Node) or isinstance(b, Node)) and not (is_complex(a) or is_complex(b)):
            if is_infinite(a) or is_infinite(b):
                # A value that is not finite counts as that same infinity.
                node, ends = (a, (0, b)) if isinstance(a, Node) else (b, (a, 0))
                return select(defined(node), bool(holds(*ends)), bool(holds(0, 0)))
            (a_low, a_high), (b_low, b_high) = _extent(a), _extent(b)
            if math.isfinite(a_high - b_low) and holds(a_high, b_low):
                return True
            if not holds(a_low, b_high):
                return False
        return own(a, b)

    return compare


less: Callable[[Any, Any], Any] = _comparison(_less, np.less)
less_equal: Callable[[Any, Any], Any] = _comparison(_less_equal, np.less_equal)


def equal(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        return logical_and(equal(a.real, b.real), equal(a.imag, b.imag))
    if a is b:
        return defined(a) if isinstance(a, Node) else a == b
    if is_infinite(a) or is_infinite(b):
        return logical_and(less_equal(a, b), less_equal(b, a))
    return _equal(a, b)


def minimum(a: Any, b: Any) -> Any:
    return b if is_number(a, math.inf) else a if is_number(b, math.inf) else _min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return b if is_number(a, -math.inf) else a if is_number(b, -math.inf) else _max(a, b)


def _skipping(extreme: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: select(defined(a), select(defined(b), extreme(a, b), a), b)


def trunc(a: Any) -> Any:
    return a if isinstance(a, Node) and is_whole(a) else select(less(a, 0), ceil(a), floor(a))


def rounded(a: Any, decimals: int = 0) -> Any:
    """Halves go to even numbers."""
    if decimals:
        return divide(rounded(multiply(a, 10.0**decimals)), 10.0**decimals)
    if isinstance(a, Node) and is_whole(a):
        return a
    return select(equal(mod(a, 1), 0.5), multiply(2, _round(divide(a, 2))), _round(a))


def _times_logarithm(logarithm: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: select(equal(x, 0), 0.0, multiply(x, logarithm(y)))


def _with_limit(top: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: select(equal(x, 0), 1.0, divide(top(x), x))


def betaln(a: Any, b: Any) -> Any:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


xlogy, xlog1py, expm1 = _times_logarithm(log), _times_logarithm(log1p), real("expm1", np.expm1)
logaddexp = real("logaddexp", np.logaddexp)
_SAME_NAMES = ["cbrt", "log2", "log10"]
_INVERSES = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]

OPERATIONS.update({name: real(name, getattr(np, name)) for name in _SAME_NAMES})
OPERATIONS.update({f"arc{name}": real(f"a{name}", getattr(np, f"arc{name}")) for name in _INVERSES})
_BY_OWN_NAME: list[Callable[..., Any]] = [add, subtract, multiply, divide, negative, conjugate, absolute, power, exp]
_BY_OWN_NAME += [log, sqrt, minimum, maximum, equal, trunc, truth, betaln]
_BY_OWN_NAME += [logical_and, logical_or, logical_xor, logical_not]
OPERATIONS.update({each.__name__: each for each in _BY_OWN_NAME})
OPERATIONS.update(sin=sin, cos=cos, sinh=sinh, cosh=cosh, tan=_ratio("tan", sin, cos), tanh=_ratio("tanh", sinh, cosh))
OPERATIONS.update(floor=floor, ceil=ceil, sign=sign, remainder=mod, hypot=hypot, arctan2=atan2, log1p=log1p)
OPERATIONS.update(less=less, less_equal=less_equal, isfinite=defined, round=rounded, rint=rounded, fabs=_abs)
OPERATIONS.update(true_divide=divide, float_power=power, logaddexp=logaddexp, xlogy=xlogy, xlog1py=xlog1py)
OPERATIONS.update(gamma=gamma, gammaln=lgamma, erfc=erfc, erfcx=erfcx, jv=besselj, iv=besseli, expm1=expm1)
OPERATIONS.update(dict.fromkeys(["isnan", "isinf"], lambda a: logical_not(defined(a))))
OPERATIONS.update(dict.fromkeys(["deg2rad", "radians"], lambda a: multiply(a, math.pi / 180)))
OPERATIONS.update(dict.fromkeys(["rad2deg", "degrees"], lambda a: multiply(a, 180 / math.pi)))
OPERATIONS.update(
    loggamma=lambda a: lgamma(a) + 0 * log(a),
    fmin=_skipping(minimum),
    fmax=_skipping(maximum),
    bitwise_and=_of_truths(logical_and),
    bitwise_or=_of_truths(logical_or),
    bitwise_xor=_of_truths(logical_xor),
    invert=_of_truths(logical_not),
    greater=lambda a, b: less(b, a),
    greater_equal=lambda a, b: less_equal(b, a),
    not_equal=lambda a, b: logical_not(equal(a, b)),
    positive=lambda a: a,
    square=lambda a: power(a, 2),
    reciprocal=lambda a: divide(1.0, a),
    exp2=lambda a: power(2.0, a),
    exp10=lambda a: power(10.0, a),
    floor_divide=lambda a, b: floor(divide(a, b)),
    fmod=lambda a, b: multiply(sign(a), mod(_abs(a), _abs(b))),
    copysign=lambda a, b: multiply(_abs(a), select(less(b, 0), -1.0, 1.0)),
    signbit=lambda a: less(a, 0),
    heaviside=lambda a, at_zero: select(equal(a, 0), at_zero, select(less(a, 0), 0.0, 1.0)),
    clip=lambda a, low, high: minimum(maximum(a, low), high),
    sinc=lambda a: _with_limit(sin)(multiply(math.pi, a)),
    erf=real("erf", math.erf),
    psi=special("digamma", "psi"),
    ndtr=real("normcdf", lambda a: math.erfc(-a / math.sqrt(2)) / 2),
    log_ndtr=lambda a: log(erfc(-a / math.sqrt(2)) / 2),
    voigt_profile=special("voigt", "voigt_profile"),
    lambertw=special("lambertw", "lambertw"),
    expit=lambda a: divide(1.0, 1 + exp(-a)),
    log_expit=lambda a: -logaddexp(0.0, -a),
    logit=lambda a: log(divide(a, 1 - a)),
    exprel=_with_limit(expm1),
    j0=lambda a: besselj(0, a),
    j1=lambda a: besselj(1, a),
    i0=lambda a: besseli(0, a),
    i1=lambda a: besseli(1, a),
    i0e=lambda a: besseli(0, a) * exp(-_abs(a)),
    i1e=lambda a: besseli(1, a) * exp(-_abs(a)),
    beta=lambda a, b: divide(gamma(a) * gamma(b), gamma(a + b)),
    binom=lambda n, k: exp(-betaln(n - k + 1, k + 1)) / (n + 1),
    entr=lambda a: -xlogy(a, a),
    rel_entr=lambda a, b: xlogy(a, divide(a, b)),
    kl_div=lambda a, b: xlogy(a, divide(a, b)) - a + b,
    huber=lambda delta, r: select(less_equal(_abs(r), delta), r**2 / 2, delta * (_abs(r) - delta / 2)),
    pseudo_huber=lambda delta, r: delta**2 * (sqrt(1 + divide(r, delta) ** 2) - 1),
)
