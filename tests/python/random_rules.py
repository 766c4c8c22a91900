"""Random stratified Datalog, and a naive evaluator for it that shares nothing with Gyre.

A term is a variable's name, "_", a number or (operator, a, b). A literal is ("atom" or "not", relation, terms),
("is", variable, term), (comparison, a, b) or (aggregate, variable, term, body). The evaluator takes a body in the order
that it was made in, where all is bound before it is used, and the text has it shuffled.
"""

import itertools
import operator

COMPARISONS = {"<": operator.lt, "<=": operator.le, "!=": operator.ne, "=": operator.eq, ">": operator.gt}
AGGREGATES = {"count": len, "sum": sum, "min": min, "max": max}
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "band": operator.and_,
    "bxor": operator.xor,
    "bshl": lambda a, b: a << b % 32,
    "bshru": lambda a, b: a % 2**32 >> b % 32,
    "lor": lambda a, b: int(bool(a or b)),
    "/": lambda a, b: int(a / b),
    "%": lambda a, b: a - b * int(a / b),
}


def wrapped(number):
    return (number + 2**31) % 2**32 - 2**31


class RandomProgram:
    def __init__(self, rng):
        self.rng = rng
        self.names = (f"v{number}" for number in itertools.count())
        self.arities = {f"in{i}": rng.choice([1, 2, 2, 3]) for i in range(3)}
        self.facts = {
            name: {tuple(rng.randint(-1, 6) for _ in range(arity)) for _ in range(rng.choice([3, 12, 30]))}
            for name, arity in self.arities.items()
        }
        self.strata = []
        for level in range(3):
            earlier = list(self.arities)
            own = [f"r{level}_{i}" for i in range(rng.randint(1, 2))]
            self.arities |= {name: rng.choice([0, 1, 2, 2, 2, 3]) for name in own}
            rules = [self.rule(name, earlier, earlier, depth) for name in own for depth in (0, 2)]
            self.strata.append(rules + [self.rule(rng.choice(own), earlier, earlier + own * 3) for _ in range(2)])

    def term(self, bound, depth=1):
        if depth and self.rng.random() < 0.25:
            word = self.rng.choice(list(OPERATORS))
            second = self.rng.choice([2, -3]) if word in "/%" else self.term(bound, depth - 1)
            return word, self.term(bound, depth - 1), second
        return self.rng.choice(bound) if bound and self.rng.random() < 0.85 else self.rng.randint(-1, 6)

    def atom(self, relations, bound):
        name, terms = self.rng.choice(relations), []
        before = list(bound)
        for _ in range(self.arities[name]):
            kind = self.rng.random()
            if kind < 0.5:
                bound.append(next(self.names))
            terms.append(bound[-1] if kind < 0.5 else "_" if kind < 0.6 else self.term(before))
        return "atom", name, terms

    def body(self, earlier, readable, bound, depth):
        literals = [self.atom(readable, bound) for _ in range(self.rng.randint(1, 1 + depth))]
        for kind in self.rng.choices(["not", "is", "compare", "aggregate", "", ""], k=2):
            if kind == "not":
                name = self.rng.choice(earlier)
                terms = [self.rng.choice(["_", self.term(bound), self.term(bound)]) for _ in range(self.arities[name])]
                literals.append((kind, name, terms))
            elif kind == "compare":
                literals.append((self.rng.choice(list(COMPARISONS)), self.term(bound), self.term(bound)))
            elif kind == "is":
                literals.append((kind, next(self.names), self.term(bound)))
                bound.append(literals[-1][1])
            elif kind == "aggregate" and depth:
                inner = self.rng.sample(bound, min(len(bound), self.rng.randint(0, 2)))
                outer = len(inner)
                within = self.body(earlier, earlier, inner, depth - 1)
                combined = self.term(inner[outer:])
                literals.append((self.rng.choice(list(AGGREGATES)), next(self.names), combined, within))
                bound.append(literals[-1][1])
        return literals

    def rule(self, name, earlier, readable, depth=2):
        bound = []
        body = self.body(earlier, readable, bound, depth)
        copied = [term for literal in body if literal[0] == "atom" for term in literal[2] if term in bound]
        head = [self.term(bound) for _ in range(self.arities[name])]
        # What is computed stays small, so that recursion ends.
        return name, [term if term in copied else ("%", term, 7) for term in head], body

    def spelled(self, part):
        match part:
            case list():
                return ", ".join(map(self.spelled, self.rng.sample(part, len(part))))
            case ("atom" | "not" as kind, name, terms):
                return f"{'!' * (kind == 'not')}{name}({', '.join(map(self.spelled, terms))})"
            case (kind, variable, term, body):
                combined = "" if kind == "count" else f"({self.spelled(term)})"
                return f"{variable} = {kind} {combined} : {{ {self.spelled(body)} }}"
            case (word, a, b) if word in OPERATORS:
                return f"({self.spelled(a)} {word} {self.spelled(b)})"
            case (word, a, b):
                return f"{self.spelled(a)} {word.replace('is', '=')} {self.spelled(b)}"
        return str(part)

    def text(self):
        lines = []
        for name, arity in self.arities.items():
            lines.append(f".decl {name}({', '.join(f'c{k}: number' for k in range(arity))})")
            lines.append(f"{'.input' if name in self.facts else '.output'} {name}")
        for name, head, body in itertools.chain(*self.strata):
            lines.append(f"{self.spelled(('atom', name, head))} :- {self.spelled(body)}.")
        return "\n".join(lines)

    def evaluate(self):
        relations = {name: set(self.facts.get(name, ())) for name in self.arities}
        for rules in self.strata:
            size = None
            while size != (size := sum(map(len, relations.values()))):
                for name, head, body in rules:
                    found = bindings(body, {}, relations)
                    relations[name] |= {tuple(value(term, known) for term in head) for known in found}
        return {name: sorted(rows) for name, rows in relations.items() if name not in self.facts}


def value(term, known):
    if isinstance(term, tuple):
        return wrapped(OPERATORS[term[0]](value(term[1], known), value(term[2], known)))
    return known[term] if isinstance(term, str) else term


def fitting(terms, rows, known):
    for row in rows:
        more = dict(known)
        pairs = [(term, cell) for term, cell in zip(terms, row, strict=True) if term != "_"]
        if all(cell == (more.setdefault(t, cell) if isinstance(t, str) else value(t, more)) for t, cell in pairs):
            yield more


def bindings(body, known, relations):
    if not body:
        yield known
        return
    match body[0]:
        case ("atom", name, terms):
            options = fitting(terms, relations[name], known)
        case ("not", name, terms):
            options = [] if list(fitting(terms, relations[name], known)) else [known]
        case ("is", variable, term):
            options = [known | {variable: value(term, known)}]
        case (kind, variable, term, within):
            values = [value(term, inner) for inner in bindings(within, known, relations)]
            has_result = values or kind in ("count", "sum")
            options = [known | {variable: wrapped(AGGREGATES[kind](values))}] if has_result else []
        case (word, a, b):
            options = [known] if COMPARISONS[word](value(a, known), value(b, known)) else []
    for option in options:
        yield from bindings(body[1:], option, relations)
