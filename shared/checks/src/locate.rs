//! Tracing rendered values back to the lines of the template that they came from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::stand_in::UNKNOWN;
use crate::tree::{Node, Origin, Place, Value};

/// Places `object` in those of `documents` that have its kind and the likeliest name, or else at `fallback`.
pub fn object(object: &mut Node, documents: &[&Node], fallback: &Place) {
    // Kustomize adds prefixes and suffixes to a name, and Helm often computes all of it.
    let fit = |document: &Node| match document.name() {
        _ if document.kind() != object.kind() => None,
        name if name.contains(UNKNOWN) => Some(0),
        name => object.name().contains(name).then_some(name.len()),
    };
    let best = documents.iter().filter_map(|document| fit(document)).max();
    let mut sources: Vec<_> = documents.iter().copied().filter(|it| best.is_some() && fit(it) == best).collect();
    // The largest is the resource, and the others are patches of it.
    sources.sort_by_cached_key(|source| Reverse(source.descendants().len()));
    value(object, &sources, fallback, Origin::Computed);
}

/// Gives `node` and all below it the places of their counterparts in `sources`. One with none takes its parent's.
pub fn value(node: &mut Node, sources: &[&Node], parent: &Place, inherited: Origin) {
    let source = sources.iter().find(|source| source.text() == node.text()).or(sources.first());
    node.place = source.map_or(parent, |source| &source.place).clone();
    node.origin = match source {
        Some(source) if source.text() == node.text() || source.is_unknown() => source.origin,
        Some(_) => Origin::Computed,
        None => inherited,
    };
    let inherited = if node.origin == Origin::Placeholder { Origin::Placeholder } else { Origin::Computed };
    match &mut node.value {
        Value::Map(entries) => {
            let mut by_key: BTreeMap<&str, Vec<&Node>> = BTreeMap::new();
            for (key, child) in sources.iter().flat_map(|source| source.entries()) {
                by_key.entry(key).or_default().push(child);
            }
            for (index, (key, child)) in entries.iter_mut().enumerate() {
                let in_same_position = sources.iter().filter_map(|source| source.entries().get(index));
                let with_unknown_key = in_same_position.filter(|(key, _)| key.contains(UNKNOWN)).map(|(_, it)| it);
                let sources = by_key.remove(key.as_str()).unwrap_or_else(|| with_unknown_key.collect());
                value(child, &sources, &node.place, inherited);
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let sources: Vec<_> = sources.iter().filter_map(|it| counterpart(item, index, it.items())).collect();
                value(item, &sources, &node.place, inherited);
            }
        }
        Value::Null | Value::Text(_) => {}
    }
}

fn counterpart<'a>(item: &Node, index: usize, candidates: &'a [Node]) -> Option<&'a Node> {
    let Some(name) = item.text_at("name") else { return candidates.get(index) };
    let has_name = |candidate: &&Node| candidate.text_at("name") == Some(name);
    let may_have_name = |candidate: &&Node| candidate.get("name").is_some_and(Node::is_unknown);
    let in_same_position = candidates.get(index);
    in_same_position
        .filter(has_name)
        .or_else(|| candidates.iter().find(has_name))
        .or_else(|| in_same_position.filter(may_have_name))
        .or_else(|| candidates.iter().find(may_have_name))
}
