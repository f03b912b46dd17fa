//! `# tenantry: waive <rule>: <reason>`, and the findings that it covers.

use std::ops::Range;

use tenantry_domain::manifest::FileError;
use tenantry_domain::{clip, join};

use crate::Rule;
use crate::source::{CHART, KUSTOMIZATIONS, Source, VALUES};
use crate::tree::Place;

pub struct Waivers<'a>(Vec<Waiver<'a>>);

struct Waiver<'a> {
    rule: Rule,
    reason: String,
    /// A file and the lines of one document in it. `None` for the whole app.
    scope: Option<(&'a str, Range<usize>)>,
}

impl<'a> Waivers<'a> {
    /// Reads lines and not YAML, because Helm's templates do not parse.
    pub fn read(source: &Source<'a>, malformed: &mut Vec<FileError>) -> Self {
        let mut waivers = Vec::new();
        for (file, text) in source.manifests() {
            let covers_app = KUSTOMIZATIONS.contains(&file) || (source.has(CHART) && [CHART, VALUES].contains(&file));
            let starts = document_starts(&text);
            for (line, words) in (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, after_waive(text)?))) {
                let refuse = |problem| FileError { path: source.path_in_repository(file), line: Some(line), problem };
                let Ok((rule, reason)) = parse(words).map_err(|problem| malformed.push(refuse(problem))) else {
                    continue;
                };
                let next = starts.partition_point(|&start| start <= line);
                let document = starts[next - 1]..starts.get(next).copied().unwrap_or(usize::MAX);
                waivers.push(Waiver { rule, reason, scope: (!covers_app).then_some((file, document)) });
            }
        }
        Self(waivers)
    }

    pub fn reason(&self, rule: Rule, place: &Place) -> Option<String> {
        let covers = |(file, lines): &(&str, Range<usize>)| *file == &*place.file && lines.contains(&place.line);
        let waiver = self.0.iter().find(|waiver| waiver.rule == rule && waiver.scope.as_ref().is_none_or(covers))?;
        Some(waiver.reason.clone())
    }
}

/// Comments above a file's opening `---` belong to its first document.
fn document_starts(text: &str) -> Vec<usize> {
    let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let after_opening = (1..).zip(text.lines()).skip_while(|(_, line)| is_comment(line)).skip(1);
    let separators = after_opening.filter(|(_, line)| line.starts_with("---")).map(|(number, _)| number);
    [1].into_iter().chain(separators).collect()
}

fn after_waive(line: &str) -> Option<&str> {
    let mut comments = line.match_indices('#').filter(|&(at, _)| at == 0 || line[..at].ends_with([' ', '\t']));
    comments
        .find_map(|(at, _)| line[at + 1..].trim_start().strip_prefix("tenantry:")?.trim_start().strip_prefix("waive"))
}

fn parse(words: &str) -> Result<(Rule, String), String> {
    let (id, reason) = words.split_once(':').map_or((words.trim(), ""), |(id, reason)| (id.trim(), reason.trim()));
    let Some(&rule) = Rule::ALL.iter().find(|rule| rule.id() == id) else {
        let (id, known) = (clip(id, 80), join(Rule::ALL));
        return Err(format!("unknown rule {id:?}; write `# tenantry: waive <rule>: <reason>` with one of {known}"));
    };
    if reason.is_empty() {
        return Err(format!("the waiver gives no reason; write `# tenantry: waive {rule}: <reason>`"));
    }
    Ok((rule, clip(reason, 300)))
}
