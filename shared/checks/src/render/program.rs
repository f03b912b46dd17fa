//! Running `helm` or `kustomize` on a temporary copy of a folder.

use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use tenantry_domain::clip;
use tenantry_domain::manifest::Folder;
use tenantry_domain::model::limits::APP_FOLDER_BYTES;

use super::Failure;
use crate::source::Source;
use crate::stand_in;
use crate::tree::Place;

/// What the programs say when a stand-in, which is text, lands where a number, a list or a map belongs.
const TYPE_ERRORS: [&str; 6] =
    [stand_in::UNSET, "wrong type", "can't evaluate field", "can't iterate", "unmarshal string", "incompatible types"];

pub struct Programs {
    pub folders: Vec<PathBuf>,
    /// For one run.
    pub timeout: Duration,
    /// For all runs.
    pub deadline: Option<Instant>,
}

impl Programs {
    pub fn on_path() -> Self {
        // A relative entry would be looked up inside the copy of the template.
        let folders =
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|it| it.is_absolute()).collect();
        Self { folders, timeout: Duration::from_secs(20), deadline: None }
    }

    /// What the program prints. `blame` says what a complaint of it means.
    pub(super) fn run(
        &self,
        name: &str,
        arguments: &[&str],
        source: &Source<'_>,
        bases: &[&Source<'_>],
        blame: impl Fn(String) -> Failure,
    ) -> Result<String, Failure> {
        let file = format!("{name}{}", env::consts::EXE_SUFFIX);
        let program = self.folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file());
        let program = program.ok_or_else(|| Failure::NotChecked(format!("{name} is not on the PATH")))?;
        let run = |arguments| {
            let ran = self.run_on_copy(&program, arguments, source, bases);
            ran.map_err(|error| Failure::NotChecked(format!("running {name} failed: {error}")))
        };
        let (status, output) = run(arguments)?;
        if status.success() {
            return Ok(output);
        }
        let lines = output.lines().filter(|line| !line.starts_with("# Warning") && !line.starts_with("Use --debug"));
        let complaint = clip(&lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "), 600);
        // A crash ends with 2. A version manager's shim fails whatever it is asked, for want of its environment.
        if status.code() != Some(1) || !run(&["version"])?.0.success() {
            return Err(Failure::NotChecked(format!("{name} ended with {status}: {complaint}")));
        }
        let has_unset_values = source.uses_unset_values();
        if has_unset_values && TYPE_ERRORS.iter().any(|words| output.contains(words)) {
            return Err(Failure::NotChecked(format!("{name} needs a value that is not set here: {complaint}")));
        }
        Err(match blame(format!("{name} fails: {complaint}")) {
            Failure::Unusable(_, place, problem) if has_unset_values => Failure::Broken(place, problem),
            failure => failure,
        })
    }

    /// Returns the standard output on success, and otherwise the standard error.
    fn run_on_copy(
        &self,
        program: &Path,
        arguments: &[&str],
        app: &Source<'_>,
        bases: &[&Source<'_>],
    ) -> io::Result<(ExitStatus, String)> {
        let left = self.deadline.map_or(self.timeout, |deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "other apps took all the time that a request has"));
        }
        let scratch = tempfile::tempdir()?;
        let top = scratch.path().canonicalize()?;
        let [tenant, home, stdout, stderr] = ["tenant", "home", "stdout", "stderr"].map(|name| top.join(name));
        for source in bases.iter().chain([&app]) {
            write_folder(&tenant.join(&source.folder), &source.filled)?;
        }
        fs::create_dir(&home)?;
        let copy = tenant.join(&app.folder);
        let mut child = Command::new(program)
            .args(arguments)
            .current_dir(copy.join(app.at_start("")))
            // Credentials, plugins, clusters and other programs stay out of reach. Only the scratch folder is written.
            .env_clear()
            .envs(["HOME", "TMPDIR"].map(|name| (name, &home)))
            .stdin(Stdio::null())
            // Files, because a full pipe would block the program while this thread waits.
            .stdout(fs::File::create(&stdout)?)
            .stderr(fs::File::create(&stderr)?)
            .spawn()?;
        let status = wait(&mut child, left.min(self.timeout))?;
        let output = if status.success() { stdout } else { stderr };
        if output.metadata()?.len() > APP_FOLDER_BYTES as u64 {
            return Err(io::Error::other(format!("it printed over {} MB", APP_FOLDER_BYTES >> 20)));
        }
        let text = String::from_utf8_lossy(&fs::read(output)?).into_owned();
        if status.success() {
            return Ok((status, text));
        }
        Ok((status, text.replace(&*copy.to_string_lossy(), ".").replace(&*tenant.to_string_lossy(), "../..")))
    }
}

fn wait(child: &mut Child, timeout: Duration) -> io::Result<ExitStatus> {
    let deadline = Instant::now() + timeout;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait()?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("it took longer than {timeout:.0?}")))
}

fn write_folder(top: &Path, files: &Folder) -> io::Result<()> {
    for (name, file) in files {
        // A Git tree can hold a name such as `..`.
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("{name} leads out of the folder")));
        }
        let path = top.join(name);
        fs::create_dir_all(path.parent().unwrap_or(top))?;
        fs::write(path, &file.bytes)?;
    }
    Ok(())
}

/// The first `<file>:<line>` of the folder in a complaint.
pub fn place_in(complaint: &str, source: &Source<'_>) -> Option<Place> {
    let mentions = source.filled.keys().filter_map(|file| Some((complaint.find(&format!("/{file}"))?, file)));
    let (at, file) = mentions.min()?;
    let digits = complaint[at + 1 + file.len()..].strip_prefix(':').and_then(|it| it.split([':', ')', ' ']).next());
    Some(Place::new(file, digits.and_then(|digits| digits.parse().ok()).unwrap_or(1).max(1)))
}
