from figures import Figure
from harness import EXAMPLES, Bench, Figures, benchmark
from measure import best

EXAMPLE = EXAMPLES / "aoc/refunds.aoc.yaml"
# The cooldown is a finding, so the report grows with the document too.
ACTION = """\
  - id: action.update-{0}
    label: Update record {0}
    effect_class: reversible_internal
    gate: review_required
    cooldown: {{window_minutes: 15}}
"""


def document(actions: int) -> str:
    """The example, which has two actions, with more."""
    added = "".join(ACTION.format(n) for n in range(actions - 2))
    return EXAMPLE.read_text("utf-8").replace("actions:\n", f"actions:\n{added}")


@benchmark
def aoc(bench: Bench) -> Figures:
    """Open Agent Contracts documents: many small ones, and large ones."""
    for number in range(1000):
        bench.write(f"many/{number}.yaml", document(5))
    [many] = best(bench.command("aoc", "validate", bench.folder / "many"))
    yield Figure("validate 1,000 documents", many.cpu_s * 1e3, "CPU ms", at_most=200)

    documents = [bench.write(f"{actions}.yaml", document(actions)) for actions in (1_000, 10_000)]
    export = ["aoc", "export", "--to", "mcp"]
    tools = [bench.write(f"{path.stem}.json", bench.command(*export, path)().stdout) for path in documents]
    for name, command, inputs in [
        ("validate", ["aoc", "validate"], documents),
        ("normalize", ["aoc", "normalize"], documents),
        ("export", export, documents),
        ("import", ["aoc", "import"], tools),
    ]:
        small, large = (cost.cpu_s * 1e3 for cost in best(*(bench.command(*command, path) for path in inputs)))
        yield Figure(f"{name} 1,000 actions", small, "CPU ms")
        yield Figure(f"{name} 10,000 actions", large, "CPU ms", at_most=15 * small)
