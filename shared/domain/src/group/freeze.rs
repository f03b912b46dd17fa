use serde::{Deserialize, Serialize};

use crate::model::failure::{Code, Failure};
use crate::model::hold::Hold;
use crate::model::ids::{GroupId, RolloutId};
use crate::model::refusal::Refusal;

/// While a group has one, only onboardings, rollbacks and suspensions change its tenants.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Freeze {
    #[serde(flatten)]
    pub hold: Hold,
    /// The rollouts that it paused, and that its end resumes.
    pub paused: Vec<RolloutId>,
}

impl Freeze {
    fn cause(&self, group: &GroupId) -> String {
        format!("{} has frozen {group} ({})", self.hold.by, self.hold.reason)
    }

    pub fn refusal(&self, group: &GroupId) -> Refusal {
        let detail = format!("ignore_freeze: {}; thaw it, or ignore the freeze for this change", self.cause(group));
        Refusal::Conflict { code: Code::GroupFrozen, detail }
    }

    pub(crate) fn failure(&self, group: &GroupId) -> Failure {
        Failure::new(Code::GroupFrozen, self.cause(group), "Ask again once the group is thawed.")
    }
}
