"""Scanners against RE2, on seeded random patterns and on real rule sets."""

import os
import random
import re
import sysconfig
from pathlib import Path

import pytest

import gyre

re2 = pytest.importorskip("re2")
RULES = Path(os.environ.get("GYRE_SHARED", Path(__file__).resolve().parents[3] / "shared")) / "regex"
SEEDS = int(os.environ.get("GYRE_TEST_SCANS", "12"))


def judge(pattern):
    options = re2.Options()
    options.encoding, options.log_errors, options.max_mem = re2.Options.Encoding.LATIN1, False, 1 << 28
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        if b"repetition" not in error.args[0]:
            raise
        return re.compile(pattern)  # It has a count past RE2's limit.


def expected(patterns, texts):
    """Each match, and its groups."""
    found = {}
    for number, regex in enumerate(map(judge, patterns)):
        for which, text in enumerate(texts):
            at = 0
            while at <= len(text) and (match := regex.search(text, at)):
                start, end = match.span()
                if start != end:
                    found[which, number, start, end] = match.groups()
                at = max(end, start + 1)
    return dict(sorted(found.items(), key=lambda item: (item[0][0], item[0][2], item[0][1])))


def assert_same(patterns, found, wanted):
    wrong = sorted(set(found.tolist()) ^ set(wanted))
    assert not wrong, (patterns[wrong[0][1]], wrong[0], "missed" if wrong[0] in wanted else "is no match")
    assert found.tolist() == list(wanted)


ATOMS = [*"aaabbc x", "abc", "cab", "needle", "A", r"\n", ".", ".", "[ab]", "[^a]", "[b-x]", r"\x80", r"\Q.*\E", "1"]
ATOMS += [r"\d", r"\w", r"\s", r"\W", "[[:upper:]]", r"[^\w\n]", "haystacks", r"\x00"]
LOOKS = ["^", "$", r"\b", r"\B", r"\A", r"\z"]
REPEATS = ["*", "+", "?", "{2}", "{1,3}", "{2,}", "{0,2}", "{5,9}"]
PIECES = [*b"a a a b b c x A B 1 _ abc cab needle NEEDLE haystacks .* \x80 \x00".split(b" "), b" ", b"\n"]


def random_pattern(rng, depth=3):
    def part():
        kind = rng.random()
        if kind < 0.1:
            return rng.choice(LOOKS)
        if kind < 0.65 or depth == 0:
            atom = rng.choice(ATOMS)
        else:
            opening = rng.choice(["(", "(", "(?:", "(?i:", "(?s:", "(?m:", "(?-i:"])
            atom = opening + "|".join(random_pattern(rng, depth - 1) for _ in range(rng.choice([1, 1, 2, 3]))) + ")"
        return atom + (rng.choice(REPEATS) + rng.choice(["", "", "?"]) if rng.random() < 0.35 else "")

    return "".join(part() for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4]) if depth < 3 else rng.randint(1, 4)))


def random_text(rng):
    pieces = rng.sample(PIECES, rng.randint(2, len(PIECES)))
    count = rng.choice([0, 1, 5, 50, 500])
    return b"".join(rng.choice(pieces) * rng.choice([1] * 50 + [3, 9, 300]) for _ in range(count))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_patterns_match_as_in_re2(device, seed):
    rng = random.Random(seed)
    flags = ["", "", "(?i)", "(?m)", "(?s)"]
    patterns = [(rng.choice(flags) + random_pattern(rng)).encode() for _ in range(40)]
    texts = [random_text(rng) for _ in range(8)]
    wanted = expected(patterns, texts)
    scanner = gyre.Scanner(patterns, device=device, chunk_bytes=rng.choice([0, 777, 4096]))
    assert_same(patterns, scanner.scan(texts), wanted)
    offsets = [sum(map(len, texts[:i])) for i in range(len(texts) + 1)]
    assert_same(patterns, scanner.scan(device.upload(b"".join(texts)), offsets), wanted)
    for match in rng.sample(list(wanted), min(len(wanted), 500)):
        assert scanner.groups(match, texts[match[0]]) == wanted[match], (patterns[match[1]], match)


def planted(parts, rng):
    """A text that a pattern is likely to match, from Python's own parse of it."""
    made = []
    for kind, value in parts:
        match kind.name:
            case "LITERAL":
                made.append(bytes([value]))
            case "IN" | "ANY" | "NOT_LITERAL":
                one = re._compiler.compile(re._parser.SubPattern(parts.state, [(kind, value)]))
                made.append(
                    rng.choice([byte for byte in map(chr, [9, 10, 13, *range(32, 127)]) if one.match(byte)]).encode()
                )
            case "MAX_REPEAT" | "MIN_REPEAT":
                made += [planted(value[2], rng) for _ in range(rng.randint(value[0], min(value[1], value[0] + 9)))]
            case "SUBPATTERN":
                made.append(planted(value[3], rng))
            case "BRANCH":
                made.append(planted(rng.choice(value[1]), rng))
    return b"".join(made)


@pytest.mark.parametrize("name", ["noseyparker", "gitleaks"])
def test_real_rules_match_as_in_re2(device, name):
    if not RULES.is_dir() or not hasattr(re, "_parser"):
        pytest.skip("needs the public rule sets, and Python 3.11")
    rng = random.Random(1)
    patterns = gyre.read_patterns(RULES / f"{name}.txt")
    texts = [path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("s*.py"))]
    for pattern in patterns * 3:
        plain = re.sub(r"\(\?[ims]+\)|\\z", "", pattern.decode()).replace("[:alnum:]", "a-z0-9")
        which = rng.randrange(len(texts))
        at = rng.randint(0, len(texts[which]))
        texts[which] = b" ".join([texts[which][:at], planted(re._parser.parse(plain), rng), texts[which][at:]])
    wanted = expected(patterns, texts)
    assert len({match[1] for match in wanted}) > 0.9 * len(patterns)
    scanner = gyre.Scanner(patterns, device=device)
    assert_same(patterns, scanner.scan(texts), wanted)
    assert all(scanner.groups(match, texts[match[0]]) == groups for match, groups in wanted.items())


def test_long_and_dense_matches_are_whole(device):
    rng = random.Random(2)
    noise = bytes(rng.choices(b"ab", k=700_000))
    texts = [b"<" + noise + b"=" + noise + b">\n" + b"a" * 300_001 + b"!"]
    patterns = [b"<[^>]*>", b".*.*=.*", b"(a+)+$", b"[a-z]{1,1000}!", b"a[ab]{12}b{9}", b"(?s).{999}", b"a+?!"]
    wanted = expected(patterns, texts)
    scanner = gyre.Scanner(patterns, device=device, chunk_bytes=500_000)
    assert_same(patterns, scanner.scan(texts), wanted)
    assert_same(patterns, scanner.scan(device.upload(texts[0])), wanted)


def test_matches_of_megabytes_are_whole(device):
    texts = [b"x" * 2_500_000 + b"=" + b"y" * 3_300_000 + b"\n="]
    scanner = gyre.Scanner(".*.*=.*", device=device)
    for given in texts, device.upload(texts[0]):
        assert scanner.scan(given).tolist() == [(0, 0, 0, 5_800_001), (0, 0, 5_800_002, 5_800_003)]


def test_a_list_of_words_and_many_rules_with_one_gram(device):
    rng = random.Random(3)
    words = [bytes(rng.choices(b"abcd", k=rng.randint(5, 9))) for _ in range(3000)]
    patterns = [b"|".join(words), *(b"a+%d" % number for number in range(20))]
    texts = [bytes(rng.choices(b"abcd", k=20_000)), b"a" * 20_000 + b"17"]
    assert_same(patterns, gyre.Scanner(patterns, device=device).scan(texts), expected(patterns, texts))
