use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::Endpoints;

/// The folder that holds all of local mode's state, locked for as long as this value lives.
pub struct Folder {
    path: PathBuf,
    /// The system releases the lock when the process dies, so there is never a stale one.
    _lock: File,
}

impl Folder {
    pub fn lock(path: &Path) -> Result<Self> {
        let open = || {
            fs::create_dir_all(path)?;
            std::io::Result::Ok((path.canonicalize()?, File::create(path.join("lock"))?))
        };
        let (path, lock) = open().with_context(|| format!("cannot use the folder {}", path.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("{} is locked by another `tenantry dev`; stop it, or choose another --dir", path.display())
            }
            locked => locked.with_context(|| format!("cannot lock {}", path.display()))?,
        }
        let folder = Self { path, _lock: lock };
        if !folder.registry().exists() {
            fs::write(folder.registry(), "{}\n")?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("dev.log")
    }

    pub(crate) fn registry(&self) -> PathBuf {
        self.path.join("registry.json")
    }

    pub(crate) fn secrets(&self) -> PathBuf {
        self.path.join("secrets.json")
    }

    pub(crate) fn secret_dates(&self) -> PathBuf {
        self.path.join("secret-dates.json")
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.path.join("table.sqlite")
    }

    /// Emptied at each start, so it has a name that nobody's own folder would have.
    pub(crate) fn scratch(&self) -> PathBuf {
        self.path.join(".tenantry-scratch")
    }

    fn endpoints(&self) -> PathBuf {
        self.path.join("endpoints.json")
    }

    /// Whether no start has got as far as [`Self::announce`] yet.
    pub fn is_new(&self) -> bool {
        !self.path.join("started").exists()
    }

    /// Tells other programs that the stack is ready, and where.
    pub fn announce(&self, endpoints: &Endpoints) -> Result<()> {
        fs::write(self.path.join("started"), "")?;
        let draft = self.scratch().join("endpoints.json");
        fs::write(&draft, serde_json::to_string_pretty(endpoints)? + "\n")?;
        Ok(fs::rename(draft, self.endpoints())?)
    }
}
