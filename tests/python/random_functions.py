"""Seeded Python functions for `gyre.jit`, as text. Nothing here knows how they are translated.

Each variable is given one type by its first assignment, and later ones convert to that, so that plain Python's types
are those of the compiled function. A sample of each type is kept, and NumPy is asked what an operation gives.
"""

import operator
import random

import numpy as np

DTYPES = ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64", "float32", "float64", "bool_"]
LENGTH = 11
OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv},
    **{"%": operator.mod, "&": operator.and_, "|": operator.or_, "^": operator.xor, ">>": operator.rshift},
}
# Each is refused in a kernel or around one.
MISTAKES = ["a0 + 1", "a0[::2]", "a0[0.5]", "[k for k in a0]", "a0.sum()", "np.sin(a1)", "nowhere", "a0[0, 0]"]


def is_float(sample):
    return isinstance(sample, float | np.floating)


def is_bool(sample):
    return isinstance(sample, bool | np.bool_)


def converter(sample):
    return f"np.{type(sample).__name__}" if isinstance(sample, np.generic) else type(sample).__name__


class Function:
    def __init__(self, seed):
        self.random = random.Random(seed)
        values = np.random.default_rng(seed)
        self.arrays = {f"a{k}": self.data(values, self.random.choice(DTYPES)) for k in range(3)}
        self.numbers = {"n": self.random.randint(-9, 9), "f": self.random.choice([0.1, -2.5, 3.0])}
        self.numbers["s"] = self.data(values, self.random.choice(DTYPES))[0]
        self.readable, self.assignable = dict(self.numbers), []
        self.indices, self.lines, self.names = [], [], 0
        self.mistake_line = None
        self.wants_mistake = seed % 8 == 7
        self.write()

    @staticmethod
    def data(values, dtype):
        if dtype.startswith("float"):
            return (values.integers(-40, 40, LENGTH) / values.choice([1, 3, 8])).astype(dtype)
        return values.integers(-100, 100, LENGTH).astype(dtype) if dtype != "bool_" else values.random(LENGTH) < 0.5

    def line(self, depth, text):
        self.lines.append("    " * depth + text)

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def index(self):
        chosen = self.random.choice([*self.indices, *self.indices, "-1", "3"])
        return self.random.choice([chosen, f"({chosen} * 3 - n) % {LENGTH}"])

    def leaf(self):
        kind = self.random.random()
        if kind < 0.2:
            literal = self.random.choice([0, 1, 2, 7, 100, 0.5, 0.1, 3.0])
            return repr(literal), type(literal)(1)
        if kind < 0.6:
            name = self.random.choice(list(self.readable))
            return name, type(self.readable[name])(1)
        name = self.random.choice(list(self.arrays))
        return f"{name}[{self.index()}]", self.arrays[name].dtype.type(1)

    def converted(self, text, sample, model):
        """NumPy leaves a float that is out of range undefined, and refuses a Python int that is."""
        if type(sample) is type(model):
            return text
        if is_float(model) or is_bool(model):
            return f"{converter(model)}({text})"
        small = f"int(min(100.0, max(0.0, float({text}))))" if is_float(sample) else f"int({text} % 101)"
        return f"{converter(model)}({small})"

    def expression(self, depth=3):
        kind = self.random.random()
        if depth == 0 or kind < 0.15:
            return self.leaf()
        (a, first), (b, second) = self.expression(depth - 1), self.expression(depth - 1)
        if kind < 0.25:
            return self.condition(depth - 1), True
        if kind < 0.35:
            return f"({a} if {self.condition(depth - 1)} else {self.converted(b, second, first)})", first
        if kind < 0.42:
            return f"{self.random.choice(['min', 'max'])}({a}, {self.converted(b, second, first)})", first
        if kind < 0.5:
            model = self.random.choice([1, 1.0, *(getattr(np, name)(1) for name in DTYPES)])
            return self.converted(a, first, model), model
        if kind < 0.56 and not is_bool(first):
            return self.random.choice([f"(-{a})", f"abs({a})"]), first
        return self.arithmetic(a, first, b, second)

    def arithmetic(self, a, first, b, second):
        sign = self.random.choice([*OPERATORS, "+", "-", "*", "//", "%"])
        try:
            made = OPERATORS[sign](first, second)
        except TypeError:
            return a, first
        # A Python int must fit its partner and 64 bits, and a divisor must not be zero.
        if type(first) is int and isinstance(made, np.integer):
            a = f"({a} % 101)"
        if type(second) is int and (isinstance(made, np.integer) or sign == ">>"):
            b = f"({b} % 67)"
        if sign in ("/", "//", "%"):
            b = f"({b} or {converter(second)}(3))"
        text = f"({a} {sign} {b})"
        return f"({text} % 2003 - 1001)" if type(made) is int else text, type(made)(1)

    def condition(self, depth=2):
        kind = self.random.random()
        if depth > 0 and kind < 0.3:
            return f"({self.condition(depth - 1)} {self.random.choice(['and', 'or'])} not {self.condition(depth - 1)})"
        parts = [self.expression(max(depth - 1, 0))[0] for _ in range(3 if kind < 0.45 else 2)]
        signs = ["<", "<=", "==", "!=", ">", ">="]
        return f"bool({parts[0]}{''.join(f' {self.random.choice(signs)} {part}' for part in parts[1:])})"

    def block(self, depth, budget, loop=None, effect=None):
        outer = dict(self.readable), list(self.assignable)
        for _ in range(self.random.randint(2, 4)):
            self.statement(depth, budget, loop, effect)
        self.readable, self.assignable = outer

    def statement(self, depth, budget, loop, effect):
        """`effect` writes what only the iterations of a parallel loop do. `loop` is the kind of the innermost."""
        kind = self.random.random()
        if self.wants_mistake and self.mistake_line is None and kind > 0.8 and depth == 1:
            self.line(depth, f"{self.name()} = {self.random.choice(MISTAKES)}")
            self.mistake_line = len(self.lines)
        if budget > 0 and kind < 0.2:
            self.line(depth, f"if {self.condition()}:")
            self.block(depth + 1, budget - 1, loop, effect)
            if loop and self.random.random() < 0.4:
                self.line(depth + 1, self.random.choice(["continue", "break" if loop == "ordered" else "continue"]))
            if self.random.random() < 0.5:
                self.line(depth, "else:")
                self.block(depth + 1, budget - 1, loop, effect)
        elif budget > 0 and kind < 0.35:
            self.ordered_loop(depth, budget, effect)
        elif budget > 0 and kind < (0.42 if effect else 0.6):
            self.parallel_loop(depth, budget, effect)
        elif effect and kind < 0.7:
            effect(depth)
        elif self.assignable and kind < 0.85:
            name = self.random.choice(self.assignable)
            self.line(depth, f"{name} = {self.converted(*self.expression(), self.readable[name])}")
        else:
            self.declare(depth, *self.expression())

    def declare(self, depth, text, sample):
        name = self.name()
        self.line(depth, f"{name} = {text}")
        self.readable[name] = sample
        self.assignable.append(name)

    def ordered_loop(self, depth, budget, effect):
        counter = self.name()
        if self.random.random() < 0.3:
            self.line(depth, f"{counter} = 0")
            self.line(depth, f"while {counter} < 3 and ({counter} < 1 or {self.condition(1)}):")
            self.line(depth + 1, f"{counter} += 1")
        else:
            ends = self.random.choice(["3", "1, n % 4", "9, 0, -4", "2, 11, 5", "abs(n) // 3"])
            self.line(depth, f"for {counter} in range({ends}):")
        self.with_index(counter, lambda: self.block(depth + 1, budget - 1, "ordered", effect))

    def with_index(self, name, write):
        self.indices.append(name)
        self.readable[name] = 1
        write()
        self.indices.pop()
        del self.readable[name]

    def parallel_loop(self, depth, budget, outer_effect):
        index, total = self.name(), self.name()
        model = self.random.choice([1, np.int32(1), np.uint8(1), np.float32(1), 1.0])
        way = self.random.choice(["+", "-", "min", "max"] + ([] if is_float(model) else ["|", "&", "^"]))
        self.line(depth, f"{total} = {converter(model)}(5)")
        self.line(depth, f"for {index} in gyre.parallel({self.random.choice(['len(a0)', 'range(1, 9, 3)', 'n'])}):")

        def effect(depth):
            # Small whole numbers add up to the same in any order.
            value = self.converted(self.converted(*self.expression(2), np.uint8(1)), np.uint8(1), model)
            kind = self.random.random()
            if kind < 0.4:
                self.line(depth, f"{total} = {way}({total}, {value})" if way[0] == "m" else f"{total} {way}= {value}")
            elif kind < 0.7:
                self.line(depth, f"shared[{self.index()}] += {self.converted(*self.expression(2), np.int16(1))}")
            elif outer_effect is None:
                self.line(depth, f"out[{index}] = {self.expression()[0]}")
            else:
                self.line(depth, "pass")

        assignable, self.assignable = self.assignable, []
        self.with_index(index, lambda: (effect(depth + 1), self.block(depth + 1, budget - 1, "parallel", effect)))
        self.assignable = assignable
        self.readable[total] = model

    def write(self):
        self.line(0, f"def generated({', '.join([*self.arrays, *self.numbers])}):")
        dtype = self.random.choice(["int16", "int32", "int64"])
        self.line(1, f"out, shared = np.zeros({LENGTH}), np.zeros({LENGTH}, np.{dtype})")
        for _ in range(4):
            self.statement(1, 3, None, None)
        self.parallel_loop(1, 2, None)
        self.line(1, f"return out, shared, {', '.join(self.readable)}")
