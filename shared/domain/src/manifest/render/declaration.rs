//! Reading an app's `tenantry.yaml`. Each error names the line, and says what to write there.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::clip;
use crate::manifest::files::{File, FileError, FileKind, Folder, Problem, resolve_in};
use crate::manifest::text::line_number;
use crate::manifest::yaml::{Node, Style, Value, Yaml, scalar};
use crate::model::declaration::{Declaration, DeclarationFile, FILE};
use crate::model::ids::{BadName, is_word};
use crate::model::limits::{DECLARATION_BYTES, NAMES_DECLARED};

/// Argo CD lays this file over the source of the Application that starts beside it.
const ARGOCD_SOURCE: &str = ".argocd-source.yaml";
const KEYS: &str = "images, needs, path or value_files";

/// `folder` has the app's files, and is at `root` in its repository.
pub fn read_declaration(root: &str, folder: &Folder) -> Result<DeclarationFile, FileError> {
    let is_misnamed = |name: &&String| *name != FILE && [FILE, "tenantry.yml"].contains(&name.to_lowercase().as_str());
    if let Some(name) = folder.keys().find(is_misnamed) {
        return Err(Problem::at(1, format!("name this file {FILE}")).in_file(format!("{root}/{name}")));
    }
    let path = format!("{root}/{FILE}");
    let read = folder.get(FILE).map(|file| read(file, folder)).transpose().map_err(|problem| problem.in_file(&path))?;
    Ok(DeclarationFile { path, ..read.unwrap_or_default() })
}

/// The file that has Argo CD read the values files. It is in the app's folder, so it is upgraded and rolled back with them.
pub(super) fn source_file(declares: &Declaration) -> Option<(String, File)> {
    let items: String = declares.value_files.iter().map(|name| format!("    - {}\n", scalar::string(name))).collect();
    let file = File { kind: FileKind::Regular, bytes: format!("helm:\n  valueFiles:\n{items}").into() };
    (!items.is_empty()).then(|| (declares.at_start(ARGOCD_SOURCE), file))
}

fn read(file: &File, folder: &Folder) -> Result<DeclarationFile, Problem> {
    if file.kind == FileKind::Oversized || file.bytes.len() > DECLARATION_BYTES {
        return Err(Problem::at(
            1,
            format!("the file is over the limit of {} KB; shorten it", DECLARATION_BYTES >> 10),
        ));
    }
    let text = file.text().ok_or_else(|| Problem::at(1, "it is not a UTF-8 text file; save it as UTF-8"))?;
    let yaml =
        Yaml::parse(text).map_err(|problem| Problem { text: format!("{}; mend the YAML", problem.text), ..problem })?;
    let reader = Reader { text, folder };
    match Vec::from_iter(yaml.documents.iter().filter(|document| !is_null(document)))[..] {
        [] => Ok(DeclarationFile::default()),
        [document] => reader.document(document),
        [_, second, ..] => Err(reader.problem(second, "this is a second document; make one of them")),
    }
}

fn is_null(node: &Node) -> bool {
    matches!(&node.value, Value::Scalar { text, style: Style::Plain } if ["", "~", "null"].contains(&text.as_str()))
}

struct Reader<'a> {
    text: &'a str,
    folder: &'a Folder,
}

impl Reader<'_> {
    fn line(&self, node: &Node) -> usize {
        line_number(self.text, node.span.start)
    }

    fn problem(&self, node: &Node, text: impl Into<String>) -> Problem {
        Problem::at(self.line(node), text)
    }

    fn document(&self, document: &Node) -> Result<DeclarationFile, Problem> {
        if !matches!(document.value, Value::Mapping { .. }) {
            return Err(self.problem(document, "it must be a map; write keys such as `images: [api]`"));
        }
        let (mut file, mut value_files) = (DeclarationFile::default(), Vec::new());
        for (index, (key, value)) in document.entries().iter().enumerate() {
            let name = key.text().unwrap_or_default();
            if document.entries()[..index].iter().any(|(earlier, _)| earlier.text() == Some(name)) {
                return Err(self.problem(key, format!("{name} is given twice; keep one")));
            }
            match name {
                "images" if is_null(value) => {
                    return Err(self.problem(key, "images is empty; write `images: []` for none, or leave the key out"));
                }
                "images" => {
                    let (images, lines) = self.names(name, value)?;
                    (file.declares.images, file.image_lines) = (Some(images), lines);
                }
                "needs" => (file.declares.needs, file.need_lines) = self.names(name, value)?,
                "path" => file.declares.path = self.path(value)?,
                "value_files" => value_files = self.list(name, value)?,
                _ => return Err(self.problem(key, format!("unknown key {:?}; use {KEYS}", clip(name, 80)))),
            }
        }
        for (name, item) in value_files {
            file.declares.value_files.push(self.value_file(&file.declares, name, item)?);
        }
        Ok(file)
    }

    fn list<'n>(&self, key: &str, value: &'n Node) -> Result<Vec<(&'n str, &'n Node)>, Problem> {
        if !is_null(value) && !matches!(value.value, Value::Sequence { .. }) {
            return Err(self.problem(value, format!("{key} must be a list; write `{key}: [one, another]`")));
        }
        if value.items().len() > NAMES_DECLARED {
            return Err(self.problem(value, format!("{key} is over the limit of {NAMES_DECLARED}; split the app")));
        }
        let mut list: Vec<(&str, &Node)> = Vec::new();
        for item in value.items() {
            let no_name = || self.problem(item, format!("an item of {key} is not a name; write one name in each"));
            let name = item.text().filter(|_| !is_null(item)).ok_or_else(no_name)?;
            if list.iter().any(|(earlier, _)| *earlier == name) {
                return Err(self.problem(item, format!("{:?} is in {key} twice; keep one", clip(name, 80))));
            }
            list.push((name, item));
        }
        Ok(list)
    }

    /// With the line of each.
    fn names<T>(&self, key: &str, value: &Node) -> Result<(Vec<T>, BTreeMap<T, usize>), Problem>
    where
        T: FromStr<Err = BadName> + Ord + Clone,
    {
        let (mut names, mut lines) = (Vec::new(), BTreeMap::new());
        for (text, item) in self.list(key, value)? {
            let name: T = text.parse().map_err(|error: BadName| self.problem(item, error.to_string()))?;
            lines.insert(name.clone(), self.line(item));
            names.push(name);
        }
        Ok((names, lines))
    }

    fn path<T: FromStr<Err = BadName>>(&self, value: &Node) -> Result<Option<T>, Problem> {
        let written =
            value.text().ok_or_else(|| self.problem(value, "path must be text; write `path: overlays/prod`"))?;
        let path = written.trim_start_matches("./").trim_end_matches('/');
        if is_null(value) || ["", "."].contains(&path) {
            return Ok(None);
        }
        let parsed = path.parse().map_err(|error: BadName| self.problem(value, error.to_string()))?;
        if !self.folder.keys().any(|file| file.starts_with(&format!("{path}/"))) {
            return Err(self.problem(value, format!("the app has no folder {path}; name one of its subfolders")));
        }
        Ok(Some(parsed))
    }

    fn value_file(&self, declares: &Declaration, name: &str, item: &Node) -> Result<String, Problem> {
        let [chart, source] = ["Chart.yaml", ARGOCD_SOURCE].map(|file| declares.at_start(file));
        let found = resolve_in("", &declares.at_start(name)).filter(|path| self.folder.contains_key(path));
        let problem = if !self.folder.contains_key(&chart) {
            format!("value_files are for a chart, and the app has no {chart}; set `path`, or take them out")
        } else if self.folder.contains_key(&source) {
            format!("the app has its own {source}; name the values files there, or delete it")
        } else if !is_word(name, 200, "._-/") || name.starts_with('/') || found.is_none() {
            format!("the app has no file {:?}; give its path from the folder of Chart.yaml", clip(name, 80))
        } else {
            return Ok(name.to_owned());
        };
        Err(self.problem(item, problem))
    }
}
