"""Whole fits through a formula, each beside its fastest peer."""

from typing import NamedTuple

from .harness import ROOT, build, duration, print_table, python, r, run

DATA = ROOT / "target" / "peer-data"

PYTHON_PEERS = ["glmm", "within", "BayesianRidge"]
MIXED = ["glmm", "lme4"]
SMOOTH = ["bam", "gam"]


class Job(NamedTuple):
    label: str
    data: str
    """A name in peers/data.py."""
    formula: str
    peers: list[str]
    setting: str = ""
    """One of those that benches/front_door.rs lists."""


def sum_of(term, count):
    return " + ".join(term.format(j) for j in range(count))


LARGE = [
    Job("InstEval", "InstEval", "y ~ service * dept + (1 | s) + (1 | d)", ["glmm"]),
    Job("100,000 groups with a slope", "groups", "y ~ x0 + (x0 | g)", ["glmm"]),
    Job("Four smooths", "curves", "y ~ " + sum_of("s(x{})", 4), ["bam"]),
    Job("Workers and firms, well connected", "linked", "y ~ x0 + x1 | worker + firm", ["within", "fixest"]),
    Job("The same, with the firms in a chain", "chained", "y ~ x0 + x1 | worker + firm", ["within"]),
    Job("Firm and year, CR1", "panel", "y ~ x0 + x1 + x2 + x3 | firm + year", ["fixest"], "CR1=firm"),
    Job("The same, CR2 beside the peer's CR1", "panel", "y ~ x0 + x1 + x2 + x3 | firm + year", ["fixest"], "CR2=firm"),
]

PANELS = [
    Job("Firm and year, with an instrument", "instrumented", "y ~ x0 + x1 | firm + year | d ~ z", ["fixest"]),
    Job("The same, CR1", "instrumented", "y ~ x0 + x1 | firm + year | d ~ z", ["fixest"], "CR1=firm"),
    Job("The same, with a weak instrument", "instrumented", "y ~ x0 + x1 | firm + year | d ~ x2", ["fixest"], "CR1=firm"),
    Job("Firm trends and year, CR1", "instrumented", "y ~ x0 + x1 | firm[year] + year", ["fixest"], "CR1=firm"),
    Job("Firm and state by year, CR1", "instrumented", "y ~ x0 + x1 | firm + state^year", ["fixest"], "CR1=firm"),
    Job("Firm and year, with two lags, CR1", "instrumented", "y ~ lag(x0, 1:2) | firm + year", ["fixest"], "CR1=firm panel=firm,year"),
]

AUTOREGRESSION = "y ~ lag(y) + " + sum_of("x{}", 8)

WALKS = [
    Job("One step ahead", "series", AUTOREGRESSION, [], "time=t walk=1"),
    Job("Eight steps ahead", "series", AUTOREGRESSION, [], "time=t walk=8"),
]

WAGE = "log(wage) ~ experience + I(experience^2) + education + ethnicity + smsa + region + parttime"
HOUSE = "log(price) ~ log(lotsize) + bedrooms + bathrooms + stories + driveway + aircon + garage + prefer"
BOSTON = "medv ~ crim + zn + chas + nox + rm + dis + rad + tax + ptratio + lstat"

EVERYDAY = [
    Job("CPS1988, 28,155 rows: a wage equation", "CPS1988", WAGE, ["fixest", "lm"]),
    Job("HousePrices, 546: HC2 beside HC1", "HousePrices", HOUSE, ["fixest"], "HC2"),
    Job("Guns, 1,173: state and year, CR2 beside CR1", "Guns", "log(violent) ~ law + prisoners + income + density + afam | state + year", ["fixest"], "CR2=state"),
    Job("PSID7682, 4,165: person and year, CR2 beside CR1", "PSID7682", "log(wage) ~ weeks + union + married + occupation | id + year", ["fixest"], "CR2=id"),
    Job("Oxboys, 234: correlated slopes", "Oxboys", "height ~ age + (age | Subject)", MIXED),
    Job("Exam, 4,059: correlated slopes", "Exam", "normexam ~ standLRT + sex + schgend + (standLRT | school)", MIXED),
    Job("ScotsSec, 3,435: crossed schools", "ScotsSec", "attain ~ verbal + sex + social + (1 | primary) + (1 | second)", MIXED),
    Job("Wage, 3,000: a smooth", "Wage", "logwage ~ s(age) + year + education + maritl", SMOOTH),
    Job("meats, 215: ridge on 100 wavelengths", "meats", "fat ~ .", ["BayesianRidge", "glmnet"], "ridge"),
    Job("Boston, 506: Student-t errors", "Boston", BOSTON, ["rlm"], "student_t"),
]

SCALES = [
    Job("56 subjects × 32 items, `(a \\| subject) + (a \\| item)`", "two_effects", "y ~ a + (a | subject) + (a | item)", MIXED),
    Job("The same with four correlated effects each, some of them 0", "four_effects", "y ~ a + b + ab + (a + b + ab | subject) + (a + b + ab | item)", MIXED),
    Job("egsingle, `(year \\| schoolid/childid)`", "egsingle", "math ~ year + (year | schoolid) + (year | childid)", MIXED),
    Job("Chem97, `(gcsecnt \\| school) + (1 \\| lea)`", "Chem97", "score ~ gcsecnt + (gcsecnt | school) + (1 | lea)", MIXED),
    Job("Four smooths on 400 rows", "four_curves", "y ~ " + sum_of("s(x{})", 4), SMOOTH),
    Job("Eight smooths on 2,000 rows", "eight_curves", "y ~ " + sum_of("s(x{})", 8), SMOOTH),
]

VISITS = "panel=subject,visit"

STRUCTURES = [
    Job("500 subjects × 6 visits, unstructured", "six_visits", "y ~ arm * factor(visit)", ["gls", "mmrm"], f"unstructured {VISITS}"),
    Job("100 subjects × 12 visits, unstructured", "twelve_visits", "y ~ arm * visit", ["mmrm"], f"unstructured {VISITS}"),
    Job("500 × 6, AR(1)", "six_visits", "y ~ arm * visit", ["gls", "mmrm"], f"ar1 {VISITS}"),
    Job("The same, with `(1 \\| subject)`", "six_visits", "y ~ arm * visit + (1 | subject)", ["lme"], f"ar1 {VISITS}"),
    Job("A cyclic smooth on 5,000 rows", "seasons", "y ~ s(x, period = 1)", ["gam", "gcv", "bam"]),
    Job("A surface on 5,000 rows", "hills", "y ~ te(x, z)", ["gam", "gcv", "bam"]),
    Job("1,500 sweeps of 200 trees on 1,000 rows", "small_friedman", "y ~ bart(.)", ["dbarts"], "sweeps"),
    Job("The same on 10,000 rows", "large_friedman", "y ~ bart(.)", ["dbarts"], "sweeps"),
]

WITHOUT_PEERS = [
    Job("20 positive weights with a sum of 1, on 60 rows", "fund", "y ~ .", [], "simplex=20"),
    Job("A default run of trees on 1,000 rows", "small_friedman", "y ~ bart(.)", []),
    Job("The same on 10,000 rows", "large_friedman", "y ~ bart(.)", []),
]

INTERVALS = [
    Job("plain", "Exam", "normexam ~ standLRT + sex + schgend", []),
    Job("mixed", "Exam", "normexam ~ standLRT + sex + schgend + (standLRT | school)", []),
    Job("smooth", "Exam", "normexam ~ s(standLRT) + sex + schgend", []),
    Job("Student-t", "Exam", "normexam ~ standLRT + sex + schgend", [], "student_t"),
    Job("horseshoe", "Exam", "normexam ~ standLRT + sex + schgend", [], "horseshoe"),
]

BY_REGION = "log(wage) ~ region * ethnicity + education + experience + I(experience^2)"

MARGINS = [
    Job("Balanced means of four regions, all pairs", "CPS1988", BY_REGION, ["emmeans"], "pairs=region"),
    Job("Their means over the rows", "CPS1988", BY_REGION, ["marginaleffects"], "means=region"),
    Job("The average slope in experience", "CPS1988", BY_REGION, ["marginaleffects"], "slope=experience"),
]


def file_of(data, kind):
    """Each set is written once, as CSV and as Parquet."""
    path = DATA / f"{data}.{kind}"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        python("data.py", data, DATA)
    return path


def ours(job, *settings):
    path = file_of(job.data, "parquet")
    return run(build("front_door"), path, job.formula, "memory", *job.setting.split(), *settings).seconds()


def peer(name, job):
    if name in PYTHON_PEERS:
        return python("fit.py", name, file_of(job.data, "parquet"), job.formula).seconds()
    if job in MARGINS:
        return r("margins.R", file_of(job.data, "csv"), job.formula, job.setting).seconds()
    return r("fit.R", name, file_of(job.data, "csv"), job.formula, *job.setting.split()).seconds()


def against_fastest(job):
    seconds = ours(job)
    theirs = sorted((peer(name, job), name) for name in job.peers)
    fastest, _ = theirs[0]
    peers = "; ".join(f"{name}, {duration(each)}" for each, name in theirs)
    return [job.label, duration(seconds), peers, f"{seconds / fastest:.2f}"]


HEADINGS = ["Job", "bayeslm", "Peer", "Ratio"]


def large():
    print_table(HEADINGS, map(against_fastest, LARGE))


def panels():
    print_table(HEADINGS, map(against_fastest, PANELS))
    print_table(["Walk", "Time"], ([job.label, duration(ours(job))] for job in WALKS))


def everyday():
    print_table(HEADINGS, map(against_fastest, EVERYDAY))


def scales():
    def with_student_t(job):
        return [*against_fastest(job), duration(ours(job, "student_t"))]

    print_table([*HEADINGS, "With Student-t errors"], map(with_student_t, SCALES))


def structures():
    print_table(HEADINGS, map(against_fastest, STRUCTURES))
    print_table(["Job", "Time"], ([job.label, duration(ours(job))] for job in WITHOUT_PEERS))


def intervals():
    ways = ["one_interval", "each_interval"]
    times = {job.label: [ours(job, way) for way in ways] for job in INTERVALS}

    def cells(label):
        return [label, *(f"{duration(own)}, {own / plain:.0f}×" for own, plain in zip(times[label], times["plain"]))]

    print_table(["Fit", "One row alone", "Each of 4,059"], map(cells, times))


def margins():
    print_table(HEADINGS, map(against_fastest, MARGINS))
    print_table(["Report of", "Time"], ([job.label, duration(ours(job, "report"))] for job in [EVERYDAY[0], LARGE[5]]))


def files():
    formula = "y ~ sector + region + " + sum_of("x{}", 7)

    def cells(label, kind):
        path = file_of("sectors", kind)
        one, two = (run(build("front_door"), path, formula, threads=threads) for threads in (1, 2))
        polars = python("fit.py", "polars", path, formula)
        held = [f"{duration(each.seconds())}, {each.megabytes:.0f} MB" for each in (one, polars)]
        return [label, *held, f"{one.seconds() / polars.seconds():.2f}", f"{two.seconds() / one.seconds():.2f}"]

    headings = ["File", "The whole fit", "Polars, reading alone", "Ratio", "Two threads ÷ one"]
    print_table(headings, (cells(*each) for each in [("CSV", "csv"), ("Parquet", "parquet")]))
