//! Who a tenant is: where it lives, how it came, and whether it is still there.

use jiff::Timestamp;

use super::adoption::{Adoption, StateKey};
use super::journal::Journal;
use crate::model::ids::{PlaneId, RegistrationId};
use crate::provisioning::Infra;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum LifeStage {
    /// No onboarding has succeeded yet.
    #[default]
    New,
    Onboarded,
    Deleted,
    /// The stored state could not be read. What stands in for it has failed, and is never written.
    Unreadable,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Life {
    pub stage: LifeStage,
    /// The plane that the tenant is a member of. It has none before it is enrolled and after it is deleted.
    pub plane: Option<PlaneId>,
    pub adoption: Option<Adoption>,
    /// Set if the SaaS Builder Toolkit asked for it, which is then told how it came and left.
    pub registration: Option<RegistrationId>,
    /// As the API last set it, so that a request without the field does not lift the protection.
    pub protected: bool,
    /// The last request of an earlier tenant with this id. A copy of one of its requests is not this tenant's.
    pub predecessor_version: u64,
    /// When that tenant was gone. No secret from before then is this tenant's.
    pub predecessor_left_at: Option<Timestamp>,
    /// Unknown if an earlier release made the record.
    pub created_at: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    pub infra: Infra,
    pub journal: Journal,
}

impl Life {
    pub fn is_onboarded(&self) -> bool {
        self.stage == LifeStage::Onboarded
    }

    pub fn is_deleted(&self) -> bool {
        self.stage == LifeStage::Deleted
    }

    pub fn is_unreadable(&self) -> bool {
        self.stage == LifeStage::Unreadable
    }

    /// When a deleted tenant was gone.
    pub fn left_at(&self) -> Option<Timestamp> {
        if !self.is_deleted() {
            return None;
        }
        self.deleted_at.or_else(|| Some(self.journal.steps().last()?.0))
    }

    pub fn state_key(&self) -> Option<&StateKey> {
        self.adoption.as_ref()?.state_key.as_ref()
    }

    pub(super) fn may_be_provisioned(&self) -> bool {
        self.adoption.is_none() || self.state_key().is_some()
    }
}
