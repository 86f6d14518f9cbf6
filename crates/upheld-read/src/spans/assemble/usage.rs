//! Adds up what a run spent.

use foldhash::HashSet;
use upheld_model::{Number, Run, Usage};

use super::acts::Act;
use super::tree::Node;

pub(super) fn add_up(nodes: &[Node<'_>], run: &mut Run) {
    let is_metered_agent = |node: &Node<'_>| node.is_agent_call() && matches!(node.act, Act::Spending(_));
    let payer = |node: &Node<'_>| node.scope.filter(|scope| nodes.get(*scope).is_some_and(is_metered_agent));
    let payers: HashSet<usize> = nodes.iter().filter(|node| node.model_call().is_some()).filter_map(payer).collect();
    let (mut input_tokens, mut output_tokens, mut has_cost) = (Some(0), Some(0), true);
    let (mut model_calls, mut is_counted) = (0, true);
    for (position, node) in nodes.iter().enumerate() {
        let (tokens, cost) = match &node.act {
            Act::Model(call) => {
                model_calls += 1;
                (payer(node).is_none().then_some(call.tokens), call.cost)
            }
            Act::Spending(tokens) if payers.contains(&position) => (Some(*tokens), "0"),
            Act::Spending(tokens) => {
                // An agent that reports tokens made model calls, even if no span shows them.
                is_counted &= !node.is_agent_call();
                (Some(*tokens), "")
            }
            _ => continue,
        };
        let cost: Option<Number> = if cost.is_empty() { None } else { cost.parse().ok() };
        has_cost &= cost.is_some();
        let counts = tokens.map_or([Some(0); 2], |tokens| [tokens.input, tokens.output]);
        for (total, count) in [&mut input_tokens, &mut output_tokens].into_iter().zip(counts) {
            *total = total.zip(count).map(|(total, count): (u64, u32)| total + u64::from(count));
        }
        run.spent_at_least.add(counts.into_iter().flatten().map(u64::from), cost.as_ref());
    }
    let model_calls = is_counted.then_some(model_calls);
    run.usage = match model_calls {
        Some(0) => Usage { model_calls, ..Usage::default() },
        _ => Usage {
            model_calls,
            input_tokens,
            output_tokens,
            total_tokens: input_tokens.zip(output_tokens).map(|(input, output)| input + output),
            cost_usd: has_cost.then(|| run.spent_at_least.cost_usd.clone()),
        },
    };
}
