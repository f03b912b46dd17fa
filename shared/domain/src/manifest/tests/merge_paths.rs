//! Random manifests in random styles, with random edits on both sides. The oracle makes the same edits in JSON.

use proptest::prelude::*;
use proptest::test_runner::TestRng;
use serde_json::{Map, Value, json};

use super::merge::merged;
use crate::model::consent::Side;

/// Keys, and the names of objects and list items.
type Path = Vec<String>;

#[derive(Debug, Clone)]
enum Edit {
    Set(Path, Value),
    /// With its position among its siblings.
    Add(Path, Value, usize),
    Remove(Path),
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    /// There are few, so that many lines read the same.
    fn scalar(&mut self) -> Value {
        [json!(1), json!(2), json!("1"), json!("128Mi"), json!(true), json!("a, b"), json!("one\ntwo\n")][self.below(7)]
            .clone()
    }

    fn mapping(&mut self, depth: usize) -> Value {
        Value::from_iter((0..self.below(4)).map(|number| (format!("k{number}"), self.value(depth))))
    }

    fn item(&mut self, name: &str, depth: usize) -> Value {
        let mut item = self.mapping(depth);
        item["name"] = json!(name);
        item
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 1 } else { 3 }) {
            0 => self.scalar(),
            1 => self.mapping(depth - 1),
            _ => Value::from_iter((0..self.below(4)).map(|number| self.item(&format!("i{number}"), depth - 1))),
        }
    }

    fn object(&mut self, name: &str) -> Value {
        json!({ "kind": "Thing", "metadata": { "name": name }, "spec": self.item("spec", 3) })
    }

    fn objects(&mut self) -> Value {
        Value::from_iter((0..=self.below(3)).map(|number| self.object(&format!("o{number}"))))
    }

    /// What it adds is called `label`.
    fn edit(&mut self, objects: &Value, label: &str) -> Edit {
        let mut all = vec![(Path::new(), objects)];
        collect_paths(objects, &[], &mut all);
        let (path, value) = all.swap_remove(self.below(all.len()));
        let added = [&path[..], &[label.to_owned()]].concat();
        match value {
            _ if path.is_empty() => Edit::Add(added, self.object(label), self.below(4)),
            _ if path != ["o0"] && self.below(4) == 0 => Edit::Remove(path),
            Value::Object(_) => Edit::Add(added, self.value(1), 0),
            Value::Array(_) => Edit::Add(added, self.item(label, 1), self.below(4)),
            _ => Edit::Set(path, json!(label)),
        }
    }

    /// Adds to `edits` some that touch none of the paths in `edits` and `others`.
    fn edits(&mut self, objects: &Value, side: &str, mut edits: Vec<Edit>, others: &[Edit]) -> Vec<Edit> {
        for number in 0..5 {
            let edit = self.edit(objects, &format!("{side}{number}"));
            let overlaps =
                |other: &Edit| edit.path().starts_with(other.path()) || other.path().starts_with(edit.path());
            if !edits.iter().chain(others).any(overlaps) {
                edits.push(edit);
            }
        }
        edits
    }

    /// Each call has its own indentation, order of keys, blank lines and use of flow style.
    fn write(&mut self, objects: &Value) -> String {
        let documents = objects.as_array().unwrap().iter().map(|object| self.block(object).join("\n") + "\n");
        let text = Vec::from_iter(documents).join("---\n");
        if self.below(4) == 0 { text.replace('\n', "\r\n") } else { text }
    }

    fn block(&mut self, value: &Value) -> Vec<String> {
        let mut children: Vec<(String, &Value)> = match value {
            Value::Object(entries) => entries.iter().map(|(key, value)| (format!("{key}:"), value)).collect(),
            _ => value.as_array().unwrap().iter().map(|item| ("-".to_owned(), item)).collect(),
        };
        let turn = if value.is_object() { self.below(children.len()) } else { 0 };
        children.rotate_left(turn);
        let mut lines = Vec::new();
        for (head, child) in children {
            let has_children = child.as_object().is_some_and(|it| !it.is_empty()) || child.get(0).is_some();
            if has_children && self.below(5) > 0 {
                let width = if child.is_array() { self.below(3) } else { 2 + self.below(3) };
                let mut below = Vec::from_iter(self.block(child).iter().map(|line| " ".repeat(width) + line));
                if head == "-" && self.below(5) > 0 {
                    below[0].replace_range(..1, "-")
                } else {
                    lines.push(head)
                }
                lines.extend(below);
            } else if child == "one\ntwo\n" && self.below(2) == 0 {
                lines.extend([format!("{head} |"), "  one".into(), "  two".into()]);
            } else {
                let plain = child.as_str().filter(|text| text.len() > 1 && !text.contains('\n') && self.below(2) == 0);
                lines.push(format!("{head} {}", plain.map_or_else(|| child.to_string(), str::to_owned)));
            }
            lines.extend((self.below(8) == 0).then(String::new));
        }
        lines
    }
}

fn name(item: &Value) -> &str {
    item.get("metadata").unwrap_or(item)["name"].as_str().unwrap()
}

/// All but what names an object or an item.
fn collect_paths<'a>(value: &'a Value, path: &[String], all: &mut Vec<(Path, &'a Value)>) {
    let entries = value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    let items = value.as_array().into_iter().flatten().map(|item| (name(item), item));
    for (step, child) in entries.chain(items).filter(|(step, _)| !["kind", "metadata", "name"].contains(step)) {
        let path = [path, &[step.to_owned()]].concat();
        collect_paths(child, &path, all);
        all.push((path, child));
    }
}

impl Edit {
    fn path(&self) -> &Path {
        let (Self::Set(path, _) | Self::Add(path, ..) | Self::Remove(path)) = self;
        path
    }

    fn make(&self, objects: &mut Value) {
        let (last, above) = self.path().split_last().unwrap();
        let parent = above.iter().fold(objects, |value, step| match value {
            Value::Array(items) => items.iter_mut().find(|item| name(item) == step).unwrap(),
            _ => &mut value[step],
        });
        match (self, parent) {
            (Self::Remove(_), Value::Array(items)) => items.retain(|item| name(item) != last),
            (Self::Remove(_), parent) => drop(parent.as_object_mut().unwrap().remove(last)),
            (Self::Add(_, item, position), Value::Array(items)) => {
                items.insert(items.len().min(*position), item.clone())
            }
            (Self::Add(_, value, _) | Self::Set(_, value), parent) => parent[last] = value.clone(),
        }
    }
}

fn edited<'a>(objects: &Value, edits: impl IntoIterator<Item = &'a Edit>) -> Value {
    let mut objects = objects.clone();
    edits.into_iter().for_each(|edit| edit.make(&mut objects));
    objects
}

/// Items that the two sides added have no order between them, so those are sorted to the end.
fn settled(value: &Value) -> Value {
    match value {
        Value::Object(entries) => Map::from_iter(entries.iter().map(|(key, it)| (key.clone(), settled(it)))).into(),
        Value::Array(items) => {
            let mut items = Vec::from_iter(items.iter().map(settled));
            items.sort_by_key(|item| name(item).starts_with('t').then(|| name(item).to_owned()));
            items.into()
        }
        _ => value.clone(),
    }
}

fn read(text: &str) -> Value {
    let text = format!("\n{}", text.replace("\r\n", "\n"));
    settled(&text.split("\n---").filter(|it| !it.trim().is_empty()).map(|it| super::read(&format!("{it}\n"))).collect())
}

fn dice() -> impl Strategy<Value = TestRng> {
    Just(()).prop_perturb(|(), rng| rng)
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn edits_to_different_paths_always_merge(rng in dice()) {
        let mut dice = Dice(rng);
        let old = dice.objects();
        let ours = dice.edits(&old, "template", Vec::new(), &[]);
        let own = dice.edits(&old, "tenant", Vec::new(), &ours);
        let texts = [&old, &edited(&old, &ours), &edited(&old, &own)].map(|objects| dice.write(objects));
        let result = merged(texts.each_ref().map(String::as_str), None);
        let expected = settled(&edited(&old, ours.iter().chain(&own)));
        prop_assert_eq!(result.as_deref().map(read), Ok(expected), "{}", texts.join("=====\n"));
    }

    #[test]
    fn edits_to_one_path_conflict_and_taking_a_side_keeps_all_others(rng in dice()) {
        let mut dice = Dice(rng);
        let old = dice.objects();
        let mut scalars = Vec::new();
        collect_paths(&old, &[], &mut scalars);
        scalars.retain(|(_, value)| !value.is_object() && !value.is_array());
        prop_assume!(!scalars.is_empty());
        let path = scalars.swap_remove(dice.below(scalars.len())).0;
        let mut contested = [Edit::Set(path.clone(), json!("ours")), Edit::Set(path.clone(), json!("own"))];
        if dice.below(2) == 0 {
            contested[dice.below(2)] = Edit::Remove(path);
        }
        let ours = dice.edits(&old, "template", vec![contested[0].clone()], &[]);
        let own = dice.edits(&old, "tenant", vec![contested[1].clone()], &ours);
        let texts = [&old, &edited(&old, &ours), &edited(&old, &own)].map(|objects| dice.write(objects));
        let merge = |take| merged(texts.each_ref().map(String::as_str), take);

        prop_assert!(merge(None).is_err(), "{}", texts.join("=====\n"));
        for (side, winner, loser) in [(Side::Template, &ours, &own), (Side::Tenant, &own, &ours)] {
            let expected = settled(&edited(&old, winner.iter().chain(&loser[1..])));
            prop_assert_eq!(merge(Some(side)).map(|text| read(&text)), Ok(expected), "{}", texts.join("=====\n"));
        }
    }

    #[test]
    fn a_template_that_changes_one_value_changes_no_other_byte(rng in dice()) {
        let mut dice = Dice(rng);
        let mut old = dice.objects();
        old[0]["spec"]["size"] = json!(41);
        let own = dice.edits(&old, "tenant", Vec::new(), &[Edit::Remove(["o0", "spec", "size"].map(String::from).into())]);
        let (theirs, old) = (dice.write(&edited(&old, &own)), dice.write(&old));
        prop_assert_eq!(merged([&old, &old.replace("41", "42"), &theirs], None), Ok(theirs.replace("41", "42")));
    }
}
