//! Running `helm` or `kustomize` on a temporary copy of a folder.

use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use tenantry_domain::clip;
use tenantry_domain::limits::APP_FOLDER_BYTES;
use tenantry_domain::manifest::Folder;

use super::Failure;
use crate::source::Source;
use crate::stand_in;
use crate::tree::Place;

/// What the programs say when a stand-in, which is text, lands where a number, a list or a map belongs.
const TYPE_ERRORS: [&str; 6] =
    [stand_in::UNSET, "wrong type", "can't evaluate field", "can't iterate", "unmarshal string", "incompatible types"];

pub struct Programs {
    pub folders: Vec<PathBuf>,
    pub timeout: Duration,
}

impl Programs {
    pub fn on_path() -> Self {
        // A relative entry would be looked up inside the copy of the template.
        let folders =
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|it| it.is_absolute()).collect();
        Self { folders, timeout: Duration::from_secs(20) }
    }

    /// What the program prints. `blame` says what a complaint of it means.
    pub(super) fn run(
        &self,
        name: &str,
        arguments: &[&str],
        source: &Source<'_>,
        blame: impl Fn(String) -> Failure,
    ) -> Result<String, Failure> {
        let file = format!("{name}{}", env::consts::EXE_SUFFIX);
        let program = self.folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file());
        let program = program.ok_or_else(|| Failure::NotChecked(format!("{name} is not on the PATH")))?;
        let (status, output) = self
            .run_on_copy(&program, arguments, &source.filled)
            .map_err(|error| Failure::NotChecked(format!("running {name} failed: {error}")))?;
        if status.success() {
            return Ok(output);
        }
        let lines = output.lines().filter(|line| !line.starts_with("# Warning") && !line.starts_with("Use --debug"));
        let complaint = clip(&lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "), 600);
        Err(if status.code().is_none() {
            Failure::NotChecked(format!("{name} ended with {status}"))
        } else if source.uses_unset_values() && TYPE_ERRORS.iter().any(|words| output.contains(words)) {
            Failure::NotChecked(format!("{name} needs a value that is not set here: {complaint}"))
        } else {
            blame(format!("{name} fails: {complaint}"))
        })
    }

    /// Returns the standard output on success, and otherwise the standard error.
    fn run_on_copy(&self, program: &Path, arguments: &[&str], files: &Folder) -> io::Result<(ExitStatus, String)> {
        let scratch = tempfile::tempdir()?;
        let top = scratch.path().canonicalize()?;
        let [copy, nothing, stdout, stderr] = ["app", "nothing", "stdout", "stderr"].map(|name| top.join(name));
        write_folder(&copy, files)?;
        let mut child = Command::new(program)
            .args(arguments)
            .current_dir(&copy)
            // The user's plugins, repositories and clusters stay out of reach.
            .envs(["HELM_PLUGINS", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "KUBECONFIG"].map(|name| (name, &nothing)))
            .stdin(Stdio::null())
            // Files, because a full pipe would block the program while this thread waits.
            .stdout(fs::File::create(&stdout)?)
            .stderr(fs::File::create(&stderr)?)
            .spawn()?;
        let status = self.wait(&mut child)?;
        let output = if status.success() { stdout } else { stderr };
        if output.metadata()?.len() > APP_FOLDER_BYTES as u64 {
            return Err(io::Error::other(format!("it printed over {} MB", APP_FOLDER_BYTES >> 20)));
        }
        let text = String::from_utf8_lossy(&fs::read(output)?).into_owned();
        Ok((status, if status.success() { text } else { text.replace(&*copy.to_string_lossy(), ".") }))
    }

    fn wait(&self, child: &mut Child) -> io::Result<ExitStatus> {
        let deadline = Instant::now() + self.timeout;
        while Instant::now() < deadline {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            thread::sleep(Duration::from_millis(5));
        }
        child.kill()?;
        child.wait()?;
        Err(io::Error::new(io::ErrorKind::TimedOut, format!("it took longer than {:?}", self.timeout)))
    }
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
