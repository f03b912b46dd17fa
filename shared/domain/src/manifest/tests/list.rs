use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::json;

use super::{read, seeded};
use crate::manifest::applicationset::{self, AppList, application_name};

fn try_switch(text: &str, dir: &str, is_on: bool) -> Option<String> {
    let (list, folder) = (AppList { foreign: None, tenant: &"t".parse().unwrap(), key: "app" }, dir.parse().unwrap());
    if is_on { list.add(text, &folder, &format!("t--{dir}")).ok() } else { list.remove(text, &folder).ok() }
}

fn add(text: &str, dir: &str) -> String {
    try_switch(text, dir, true).unwrap()
}

fn remove(text: &str, dir: &str) -> String {
    try_switch(text, dir, false).unwrap()
}

fn listed(text: &str) -> BTreeSet<String> {
    let elements = read(text)["spec"]["generators"][0]["list"]["elements"].clone();
    let elements = elements.as_array().cloned().unwrap_or_default();
    elements.iter().map(|element| element["app"].as_str().unwrap().to_owned()).collect()
}

const HEAD: &str = "# one\nkind: ApplicationSet\nspec:\n  generators:\n  - list:\n      elements:";
const TAIL: &str = "  # two\n  template: {a: 'b'}   # three\n";
const LAYOUTS: [&str; 8] = [
    " []\n",
    " [] # four\n",
    "\n",
    " # four\n      # five\n      - app: b # six\n        name: t--b\n\n      # seven\n      - {app: d}\n",
    "\n          -\n            app: 'b'\n            note: |\n              - text\n          -   app: d\n              more:\n              - 1\n",
    " [{app: b}, {app: d}]\n",
    " [\n        {app: b}, # four, five\n        {app: d},\n      ]\n",
    "\n      - &anchor\n        app: b\n        empty:\n      - app: b\n",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_list_edit_changes_the_list_and_nothing_else(
        layout in prop::sample::select(&LAYOUTS[..]),
        newline in prop::sample::select(&["\n", "\r\n"][..]),
        steps in prop::collection::vec((any::<bool>(), "[a-e]|no|010"), 1..8),
    ) {
        let original = format!("{HEAD}{layout}{TAIL}").replace('\n', newline);
        let mut text = original.clone();
        let mut expected = listed(&text);
        for (is_on, dir) in steps {
            text = if is_on { add(&text, &dir) } else { remove(&text, &dir) };
            if is_on { expected.insert(dir) } else { expected.remove(&dir) };
            prop_assert_eq!(&listed(&text), &expected);
        }
        prop_assert!(text.starts_with(&HEAD.replace('\n', newline)) && text.ends_with(&TAIL.replace('\n', newline)));
        prop_assert_eq!(text.matches('#').count(), original.matches('#').count());
        prop_assert_eq!(text.matches('\n').count(), text.matches(newline).count());
    }

    #[test]
    fn a_list_edit_keeps_every_byte_but_its_elements(
        items in prop::collection::btree_map("[a-m]{1,2}", (0..4_usize, 0..4_usize), 2..7),
        (indent, newline) in (prop::sample::select(&["      ", "          "][..]), prop::sample::select(&["\n", "\r\n"][..])),
        (gone, new) in (any::<prop::sample::Index>(), "[a-m]{3}"),
    ) {
        let file = |without: Option<&String>| {
            let item = |(name, &(lead, form)): (&String, &(usize, usize))| {
                let lead = ["", "\n", "@# 주석: - app: x\n", "# - [\n\n"][lead];
                let element = ["@- app: $\n", "@- {app: '$', n: 010}\n", "@-   n: [1,  2]\n@    app: \"$\"  \n", "@- app: $\n@  n: |\n@    - app: y\n"][form];
                format!("{lead}{}", if without == Some(name) { "" } else { element }).replace('$', name).replace('@', indent)
            };
            format!("{HEAD}\n{}{TAIL}", items.iter().map(item).collect::<String>()).replace('\n', newline)
        };
        let gone = items.keys().nth(gone.index(items.len()));
        prop_assert_eq!(remove(&file(None), gone.unwrap()), file(gone));
        let element = format!("{indent}- app: {new}{newline}{indent}  name: t--{new}{newline}");
        let added = add(&file(None), &new);
        prop_assert!(added.contains(&element));
        prop_assert_eq!(added.replacen(&element, "", 1), file(None));
    }
}

#[test]
fn off_and_on_again_restores_the_same_bytes() {
    let git = serde_json::from_value(json!({"url": "https://example.com/r.git"})).unwrap();
    let empty = applicationset::new(&"no".parse().unwrap(), "no", &"p".parse().unwrap(), &git, &Default::default());
    assert_eq!(read(&empty)["metadata"]["name"], "no");
    let full = ["c", "a", "b"].into_iter().fold(empty.clone(), |text, dir| add(&text, dir));
    for dir in ["a", "b", "c"] {
        assert_eq!(add(&remove(&full, dir), dir), full);
    }
    assert_eq!(["a", "b", "c"].into_iter().fold(full, |text, dir| remove(&text, dir)), empty);
}

#[test]
fn a_file_without_a_list_is_refused() {
    for text in ["kind: Application\n", "kind: ApplicationSet\nspec: {generators: [{git: {}}]}\n", "a: [\n", ""] {
        assert_eq!(try_switch(text, "a", false), None, "{text}");
    }
}

#[test]
fn application_names_are_distinct_and_short() {
    let name = |tenant: &str, dir: &str| application_name(&tenant.parse().unwrap(), &dir.parse().unwrap());
    assert_eq!((name("a-b", "c").as_str(), name("a", "b-c").as_str()), ("a-b--c", "a--b-c"));
    let long = ["one", "two"].map(|end| name(&"t".repeat(40), &format!("{}-{end}", "d".repeat(30))));
    assert_ne!(long[0], long[1]);
    assert!(long.iter().all(|name| name.len() == 53));
}

#[test]
fn sets_and_generators_that_people_added_are_left_alone() {
    let set = |name, generators: &str| {
        format!("kind: ApplicationSet\nmetadata: {{name: {name}}}\nspec:\n  generators:\n{generators}")
    };
    let ours = |app| format!("  - list:\n      elements:\n      - app: {app}\n        name: t--{app}\n");
    let others = [
        ("  - list: {elements: [{app: x, name: t--x}], template: {}}\n", String::new()),
        ("  - list: {elements: [{app: x, name: addon}]}\n", String::new()),
        ("", set("addons", &ours("b")) + "---\n"),
    ];
    for (generator, document) in others {
        let file = |app| format!("{document}{}", set("t", &format!("{generator}{}", ours(app))));
        assert_eq!(remove(&add(&file("b"), "c"), "b"), file("c"));
    }
}

#[test]
fn a_list_whose_key_was_renamed_is_refused() {
    let text = format!("{HEAD} [{{dir: b, name: t--b}}]\n");
    assert_eq!((try_switch(&text, "b", false), try_switch(&text, "c", true)), (None, None));
}
