//! A template folder, parsed once and rendered for many tenants.

use std::collections::{BTreeMap, BTreeSet};

use super::declaration::{read_declaration, source_file};
use super::placeholder::{ImageField, Name, Piece, Placeholder, Values, fill, placeholders, scan};
use super::shared::{is_too_large, origin};
use super::yaml_template::YamlTemplate;
use crate::manifest::files::{File, FileError, FileKind, Folder, Problem, is_yaml};
use crate::manifest::yaml::scalar;
use crate::model::declaration::{self, Declaration};
use crate::model::ids::{AppDir, ImageName, is_word};
use crate::model::image::AppImages;
use crate::model::inputs::{Settings, Vars};
use crate::model::limits::{APP_FOLDER_BYTES, FILES_IN_APP, TEMPLATE_FILE_BYTES};

const STEERING_FILES: [&str; 4] = ["Chart.yaml", "kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Template {
    /// The folder's path in its repository, for messages.
    root: String,
    files: BTreeMap<String, (FileKind, Body)>,
    declares: Declaration,
    /// Whether it is a chart that runs values or files as templates.
    calls_tpl: bool,
}

/// What a file's place in its folder says about its syntax.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Unknown,
    Yaml,
    /// YAML in a chart's `templates/`.
    Helm,
    /// YAML that a chart or a kustomization may read as data, and pass to `tpl` or another template engine.
    YamlOrHelm,
}

enum Body {
    Verbatim(Vec<u8>),
    Text(Vec<Piece>),
    /// YAML that is a Go template, and so cannot be parsed.
    Helm(Vec<Piece>),
    Yaml(YamlTemplate),
}

impl Template {
    pub fn compile(root: String, mut folder: Folder) -> Result<Self, FileError> {
        if is_too_large(&folder) {
            let limit = format!("{FILES_IN_APP} files or {} MB", APP_FOLDER_BYTES >> 20);
            return Err(Problem::new(format!("with its shared bases, it is over the limit of {limit}")).in_file(root));
        }
        let declares = read_declaration(&root, &folder)?.declares;
        folder.remove(declaration::FILE);
        folder.extend(source_file(&declares));
        let folders_of = |names: &[&str]| -> BTreeSet<String> {
            let with_name = folder.keys().filter(|path| names.contains(&file_name(path)));
            with_name.map(|path| path[..path.len() - file_name(path).len()].to_owned()).collect()
        };
        let (charts, tools) = (folders_of(&STEERING_FILES[..1]), folders_of(&STEERING_FILES));
        let (mut files, mut calls_tpl) = (BTreeMap::new(), false);
        for (path, file) in folder {
            // Helm's own templates are Go templates, whatever their names end in.
            let is_helm = charts.iter().any(|chart| path.starts_with(&format!("{chart}templates/")));
            calls_tpl |= is_helm
                && file.text().is_some_and(|text| ["{tpl ", " tpl ", "(tpl "].iter().any(|it| text.contains(it)));
            let is_steering = file_name(&path) == "values.yaml" || STEERING_FILES.contains(&file_name(&path));
            let syntax = if !is_yaml(&path) {
                Syntax::Unknown
            } else if is_helm {
                Syntax::Helm
            } else if !is_steering && tools.iter().any(|top| path.starts_with(top)) {
                Syntax::YamlOrHelm
            } else {
                Syntax::Yaml
            };
            let kind = file.kind;
            let in_file = |problem: Problem| problem.in_file(origin(&root, &path));
            let body = Body::compile(file, syntax).map_err(in_file)?;
            body.check_images(&declares).map_err(in_file)?;
            files.insert(path, (kind, body));
        }
        Ok(Self { root, files, declares, calls_tpl })
    }

    pub fn declares(&self) -> &Declaration {
        &self.declares
    }

    pub(crate) fn render(&self, values: &Values<'_>) -> Result<Folder, FileError> {
        self.guard(values)?;
        self.render_again(values)
    }

    fn guard(&self, values: &Values<'_>) -> Result<(), FileError> {
        for (path, (_, body)) in &self.files {
            let Body::Yaml(yaml) = body else { continue };
            let in_file = |problem: Problem| problem.in_file(origin(&self.root, path));
            yaml.guard(values).map_err(in_file)?;
            if self.calls_tpl {
                yaml.guard_against_actions(values).map_err(in_file)?;
            }
        }
        Ok(())
    }

    /// For values that a tenant's folder has or had. To refuse those would only stop its tags, upgrades and rollbacks.
    pub(crate) fn render_again(&self, values: &Values<'_>) -> Result<Folder, FileError> {
        // Another image must not move up to be `app.image`.
        let is_lacking = |name: &&ImageName| values.app.is_some_and(|(_, images)| images.named(name).is_none());
        if let Some(name) = self.declares.images.iter().flatten().find(is_lacking) {
            let problem = Problem::new(format!("the group has no tag for the image {name}; list the app in the group"));
            return Err(problem.in_file(origin(&self.root, declaration::FILE)));
        }
        let render = |(path, (kind, body)): (&String, &(FileKind, Body))| {
            let bytes = body.render(values).map_err(|problem| problem.in_file(origin(&self.root, path)))?;
            Ok((path.clone(), File { kind: *kind, bytes }))
        };
        self.files.iter().map(render).collect()
    }

    /// Renders for a made-up `tenant`. Whatever `settings` lacks becomes `<unset>-<its name>`.
    pub fn preview(
        &self,
        tenant: &str,
        unset: &str,
        settings: &Settings,
        app: Option<(&AppDir, &AppImages)>,
    ) -> Result<Folder, FileError> {
        let (settings, infra) = self.complete(settings, unset);
        self.render_again(&Values { tenant, namespace: tenant, settings: &settings, infra: &infra, app })
    }

    /// Refuses what a tenant's first render would refuse in `settings`.
    pub(crate) fn guard_settings(&self, stand_in: &str, settings: &Settings) -> Result<(), FileError> {
        let (settings, infra) = self.complete(settings, stand_in);
        self.guard(&Values { tenant: stand_in, namespace: stand_in, settings: &settings, infra: &infra, app: None })
    }

    /// `settings` and the outputs of infrastructure, with a stand-in for each value that is used and not set.
    fn complete(&self, settings: &Settings, unset: &str) -> (Settings, Vars) {
        let (mut settings, mut infra) = (settings.clone(), Vars::new());
        settings.env = settings.env.or_else(|| format!("{unset}-env").parse().ok());
        for (name, _) in self.names() {
            let (values, key) = match name {
                Name::Var(key) => (&mut settings.vars, key),
                Name::Infra(key) => (&mut infra, key),
                _ => continue,
            };
            values.entry(key.clone()).or_insert_with(|| format!("{unset}-{key}").into());
        }
        (settings, infra)
    }

    /// The names of all placeholders, and for each use whether it is only in a comment or in prose.
    pub(crate) fn names(&self) -> Vec<(&Name, bool)> {
        let mut names = Vec::new();
        for (path, (_, body)) in &self.files {
            let is_prose = [".md", ".txt"].iter().any(|ending| path.ends_with(ending));
            match body {
                Body::Verbatim(_) => {}
                Body::Text(pieces) | Body::Helm(pieces) => {
                    let mut line = String::new();
                    for piece in pieces {
                        match piece {
                            Piece::Text(text) => {
                                line = format!("{line}{text}").rsplit('\n').next().unwrap_or_default().to_owned()
                            }
                            Piece::Placeholder(it) => {
                                names.push((&it.name, is_prose || line.starts_with('#') || line.contains(" #")))
                            }
                        }
                    }
                }
                Body::Yaml(yaml) => names.extend(yaml.placeholders().map(|(it, in_comment)| (&it.name, in_comment))),
            }
        }
        names
    }

    /// Whether a file puts the tag of that image anywhere but in a comment. `None` is the first image.
    pub fn uses_tag_of(&self, image: Option<&ImageName>) -> bool {
        let first = self.declares.images.iter().flatten().next();
        self.names().into_iter().any(|(name, in_comment)| match name {
            Name::Image(of, ImageField::Whole | ImageField::Tag) => {
                !in_comment && of.as_ref().or(first) == image.or(first)
            }
            _ => false,
        })
    }

    /// Where Argo CD starts.
    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.files.contains_key(&self.declares.at_start(name))
    }
}

impl Body {
    fn compile(file: File, syntax: Syntax) -> Result<Self, Problem> {
        match file.kind {
            FileKind::Regular | FileKind::Executable => {}
            FileKind::SymbolicLink => return Err(Problem::new("a symbolic link cannot be copied; commit the file")),
            FileKind::Submodule => return Err(Problem::new("a submodule cannot be copied; commit its files")),
            FileKind::Oversized => {
                return Err(Problem::new(format!("the file is over the limit of {} MB", TEMPLATE_FILE_BYTES >> 20)));
            }
        }
        let is_binary = file.bytes.contains(&0);
        if is_binary || !file.bytes.windows(3).any(|window| window == b"${{") {
            return Ok(Self::Verbatim(file.bytes));
        }
        let source = str::from_utf8(&file.bytes).map_err(|_| Problem::new("a file with placeholders must be UTF-8"))?;
        let pieces = scan(source)?;
        if placeholders(&pieces).next().is_none() {
            return Ok(Self::Text(pieces));
        }
        match syntax {
            Syntax::Unknown => Ok(Self::Text(pieces)),
            Syntax::Helm => Ok(Self::Helm(pieces)),
            Syntax::YamlOrHelm if has_actions(&pieces) => {
                Ok(YamlTemplate::compile(pieces.clone()).map_or(Self::Helm(pieces), Self::Yaml))
            }
            Syntax::Yaml | Syntax::YamlOrHelm => YamlTemplate::compile(pieces).map(Self::Yaml),
        }
    }

    /// Refuses a placeholder for an image that the app does not have.
    fn check_images(&self, declares: &Declaration) -> Result<(), Problem> {
        let all: Vec<&Placeholder> = match self {
            Self::Verbatim(_) => Vec::new(),
            Self::Text(pieces) | Self::Helm(pieces) => placeholders(pieces).collect(),
            Self::Yaml(yaml) => yaml.placeholders().map(|(placeholder, _)| placeholder).collect(),
        };
        for Placeholder { name, line, .. } in all {
            let problem = match name {
                Name::Image(Some(image), _) if !declares.names_image(image) => {
                    format!("the app has no image {image}; add it to `images` in its tenantry.yaml")
                }
                Name::Image(None, _) if declares.images.as_ref().is_some_and(Vec::is_empty) => {
                    "the app's tenantry.yaml has `images: []`; write the image out here, or name it there".to_owned()
                }
                _ => continue,
            };
            return Err(Problem::at(*line, problem));
        }
        Ok(())
    }

    fn render(&self, values: &Values<'_>) -> Result<Vec<u8>, Problem> {
        match self {
            Self::Verbatim(bytes) => Ok(bytes.clone()),
            Self::Text(pieces) => fill(pieces, values, harmless).map(String::into_bytes),
            Self::Helm(pieces) => render_helm(pieces, values).map(String::into_bytes),
            Self::Yaml(yaml) => yaml.render(values).map(String::into_bytes),
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn has_actions(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains("{{")))
}

/// The file's syntax is unknown, so only characters that mean nothing in any usual syntax may go in.
fn harmless(text: String, placeholder: &Placeholder) -> Result<String, Problem> {
    if placeholder.is_raw || text.is_empty() || is_word(&text, usize::MAX, "._/:@-") {
        return Ok(text);
    }
    Err(Problem::at(
        placeholder.line,
        "outside YAML, a value must match [A-Za-z0-9._/:@-]*, unless it is marked `| raw`",
    ))
}

/// Like any other text, except that a placeholder that is a whole value is quoted when YAML would misread it.
fn render_helm(pieces: &[Piece], values: &Values<'_>) -> Result<String, Problem> {
    let mut rendered = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Text(text) => rendered.push_str(text),
            Piece::Placeholder(placeholder) => {
                let text = harmless(placeholder.text(values)?, placeholder)?;
                let ends_line =
                    |rest: &str| rest.trim_start_matches(' ').starts_with(['\r', '\n']) || rest.starts_with(" #");
                let is_last = |rest: &str| rest.is_empty() && index + 2 == pieces.len();
                let is_whole = !placeholder.is_raw
                    && (rendered.ends_with(": ") || rendered.ends_with("- "))
                    && matches!(pieces.get(index + 1), Some(Piece::Text(rest)) if ends_line(rest) || is_last(rest));
                rendered.push_str(&if is_whole { scalar::typed(&placeholder.value(values)?) } else { text });
            }
        }
    }
    Ok(rendered)
}
