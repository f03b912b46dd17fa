//! Builds as child processes. All that is known of one is in its folder, so it survives the death of its parent.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use tenantry_domain::build_order::Order;

use super::{Progress, Queue, Start, failure, outputs};

const BUILDS_AT_ONCE: usize = 4;
/// How long Terraform gets to save its state after a timeout, before it is killed.
const GRACE: SignedDuration = SignedDuration::from_secs(30);
/// Runs the script, and leaves its exit status behind.
const WRAPPER: &str = r#"echo $$ >pid; sh "$0"; echo $? >exit.part; mv exit.part exit"#;

pub struct Processes {
    /// Gets a folder for each build.
    pub folder: PathBuf,
    pub script: PathBuf,
    /// The whole environment of a build, apart from its order.
    pub environment: Vec<(String, String)>,
}

fn read(path: PathBuf) -> io::Result<Option<String>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(String::from_utf8_lossy(&bytes?).trim().to_owned())),
    }
}

/// A build holds the lock on its standard input for as long as any of its processes lives.
fn is_running(build: &Path) -> io::Result<bool> {
    match File::open(build.join("lock")).map(|lock| lock.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Ok(Err(TryLockError::Error(error))) => Err(error),
        Err(error) if error.kind() != ErrorKind::NotFound && error.kind() != ErrorKind::NotADirectory => Err(error),
        _ => Ok(false),
    }
}

impl Processes {
    pub(super) fn start(&self, token: &str, order: &Order) -> io::Result<Start> {
        fs::create_dir_all(&self.folder)?;
        let running =
            fs::read_dir(&self.folder)?.map(|entry| is_running(&entry?.path())).collect::<io::Result<Vec<_>>>()?;
        if running.into_iter().filter(|is_running| *is_running).count() >= BUILDS_AT_ONCE {
            let deadline = Timestamp::now() + SignedDuration::from_secs(order.timeout_seconds.into());
            let cause = format!("local mode runs {BUILDS_AT_ONCE} builds at once");
            return Ok(Start::QueueFull(Queue { cause, deadline }));
        }
        let build = self.folder.join(token);
        fs::create_dir_all(&build)?;
        let deadline = Timestamp::now() + SignedDuration::from_secs(order.timeout_seconds.into());
        fs::write(build.join("deadline"), deadline.to_string())?;
        fs::write(build.join("lock"), "")?;
        let (lock, log) = (File::open(build.join("lock"))?, File::create(build.join("log"))?);
        lock.lock()?;

        let mut command = Command::new("sh");
        command.args(["-c", WRAPPER]).arg(&self.script).current_dir(&build).process_group(0);
        command
            .env_clear()
            .envs(self.environment.iter().cloned())
            .envs(&order.variables)
            .env("OUTPUTS_FILE", build.join("outputs"));
        let mut child = command.stdin(lock).stdout(log.try_clone()?).stderr(log).spawn()?;
        std::thread::spawn(move || child.wait());
        Ok(Start::Started(token.to_owned()))
    }

    pub(super) fn find(&self, token: &str) -> io::Result<Option<String>> {
        let build = self.folder.join(token);
        Ok((is_running(&build)? || build.join("pid").exists()).then(|| token.to_owned()))
    }

    pub(super) fn progress(&self, id: &str) -> io::Result<Progress> {
        let build = self.folder.join(id);
        let deadline = read(build.join("deadline"))?.and_then(|text| text.parse::<Timestamp>().ok());
        let overdue = deadline.map(|deadline| Timestamp::now().duration_since(deadline)).filter(|by| by.is_positive());
        // In this order, because a build writes its status before it ends.
        let (is_running, status) = (is_running(&build)?, read(build.join("exit"))?);
        let what = match status.as_deref() {
            Some("0") => return Ok(Progress::Ended(outputs(&read(build.join("outputs"))?.unwrap_or_default()))),
            Some(status) => format!("the build failed in phase BUILD (exit status {status})"),
            None if is_running => return stop_if_overdue(&build, overdue).map(|()| Progress::Running),
            None if overdue.is_some() => "the build timed out in phase BUILD".to_owned(),
            None => "the build was killed in phase BUILD".to_owned(),
        };
        let log = build.join("log");
        Ok(Progress::Ended(Err(failure(&what, &read(log.clone())?.unwrap_or_default(), &log.display().to_string()))))
    }
}

/// The build still holds its lock, so the recorded id is still that of its own process group.
fn stop_if_overdue(build: &Path, overdue: Option<SignedDuration>) -> io::Result<()> {
    let group = read(build.join("pid"))?.and_then(|pid| pid.parse::<u32>().ok()).filter(|pid| *pid > 1);
    let Some((group, overdue)) = group.zip(overdue) else { return Ok(()) };
    // A second request to stop would make Terraform give up saving its state.
    let signal = match File::create_new(build.join("stopping")) {
        Ok(_) => "TERM",
        Err(_) if overdue > GRACE => "KILL",
        Err(_) => return Ok(()),
    };
    Command::new("sh").args(["-c", &format!("kill -s {signal} -- -{group}")]).output().map(drop)
}
