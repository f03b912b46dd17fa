//! Follows a page as a reader would. `docs/reference/development.md` says how to write a page for it.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex_lite::Regex;
use tempfile::TempDir;
use tenantry_local::DEFAULT_PORT;

use super::page::{Part, checkout, parts};
use crate::harness::{Dev, Ran, Repository, eventually, git_command, tenantry};

const REPEATED: &str = "<!-- repeated until it matches -->";

static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap());
static COMMIT_OR_TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b[0-9a-f]{7,64}\b|\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap());

pub struct Reader {
    dev: Option<Dev>,
    home: TempDir,
    /// Where the first terminal is.
    folder: PathBuf,
    unread: VecDeque<Part>,
    /// The id that this run got, for each one that the page shows.
    ids: BTreeMap<String, String>,
}

impl Reader {
    /// Starts at the top of a checkout whose parent folder is free to write in.
    pub fn open(page: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("tenantry");
        fs::create_dir(&folder).unwrap();
        std::os::unix::fs::symlink(checkout().join("examples"), folder.join("examples")).unwrap();
        fs::write(home.path().join("gitconfig"), "[user]\nname = Test\nemail = test@example.com\n").unwrap();
        let mut reader = Self { dev: None, home, folder, unread: VecDeque::new(), ids: BTreeMap::new() };
        reader.turn_to(page);
        reader
    }

    pub fn turn_to(&mut self, page: &str) {
        self.unread = parts(Path::new("docs").join(page)).into();
    }

    pub fn tenants(&self) -> Repository {
        Repository { path: self.folder.join("tenants.git") }
    }

    pub fn follow(&mut self) {
        while !self.unread.is_empty() {
            self.step();
        }
    }

    pub fn follow_until(&mut self, heading: &str) {
        while !matches!(self.unread.front().expect(heading), Part::Heading(next) if next == heading) {
            self.step();
        }
    }

    fn step(&mut self) {
        let is_repeated =
            self.unread.pop_front_if(|part| matches!(part, Part::Prose(line) if line == REPEATED)).is_some();
        let Some(Part::Code { language, text }) = self.unread.pop_front() else { return };
        match language.as_str() {
            "yaml" => {
                let name = text.lines().next().unwrap().strip_prefix("# ").expect("a comment with the file's name");
                fs::write(self.folder.join(name), &text).unwrap();
            }
            "sh" if text.starts_with("tenantry dev ") => self.start_dev(&text),
            "sh" => self.run_and_compare(&text, is_repeated),
            _ => panic!("no command comes before this {language} block:\n{text}"),
        }
    }

    /// In the second terminal, and on a free port.
    fn start_dev(&mut self, line: &str) {
        let (command, dir) = line.trim().split_once(" --dir ").unwrap();
        self.dev = Some(Dev::start(&self.home.path().join("tenantry").join(dir), |dev| {
            dev.args(command.split(' ').skip(2));
        }));
    }

    fn run_and_compare(&mut self, script: &str, is_repeated: bool) {
        let is_output = |part: &mut Part| matches!(part, Part::Code { language, .. } if language == "text");
        let Some(Part::Code { text: shown, .. }) = self.unread.pop_front_if(is_output) else {
            let ran = self.run(script);
            return assert_eq!(ran.code, Some(0), "{script}\n{}{}", ran.stdout, ran.stderr);
        };
        let printed = eventually(&format!("{script} to print\n{shown}"), || {
            let ran = self.run(script);
            let printed = ran.stdout + &ran.stderr;
            let agrees = ran.code == Some(shown.contains("error: ").into()) && is_alike(&shown, &printed);
            assert!(
                agrees || is_repeated,
                "{script}\nexited with {:?}, and printed\n{printed}\nnot\n{shown}",
                ran.code
            );
            agrees.then_some(printed)
        });
        let pairs = ID.find_iter(&shown).zip(ID.find_iter(&printed));
        self.ids.extend(pairs.map(|(shown, own)| (shown.as_str().to_owned(), own.as_str().to_owned())));
    }

    fn run(&mut self, script: &str) -> Ran {
        let mut script = self.ids.iter().fold(script.to_owned(), |script, (shown, own)| script.replace(shown, own));
        let mut shell = self.shell();
        if let Some(dev) = &self.dev {
            script = script.replace(&format!("http://127.0.0.1:{DEFAULT_PORT}"), &dev.endpoints.api);
            shell.env("TENANTRY_URL", &dev.endpoints.api);
        }
        let ran = Ran::of(shell.args(["-e", "-c", &script]));
        self.folder.extend(script.lines().filter_map(|line| line.strip_prefix("cd ")));
        ran
    }

    fn shell(&self) -> Command {
        let (mut shell, program) = (Command::new("sh"), tenantry());
        for (name, value) in program.get_envs().chain(git_command().get_envs()) {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let programs = Path::new(program.get_program()).parent().unwrap().display();
        shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        shell.env("GIT_CONFIG_GLOBAL", self.home.path().join("gitconfig")).env("no_proxy", "127.0.0.1");
        shell.current_dir(&self.folder);
        shell
    }
}

/// Ids, commits, times and the widths of columns may differ, and `…` stands for any text.
fn is_alike(shown: &str, printed: &str) -> bool {
    let steady = |text: &str| {
        let text = ID.replace_all(text, "ID");
        COMMIT_OR_TIME.replace_all(&text, "*").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let pieces: Vec<_> = steady(shown).split('…').map(|piece| regex_lite::escape(piece.trim())).collect();
    Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap().is_match(&steady(printed))
}
