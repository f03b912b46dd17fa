//! Telling a group's Slack channel or webhook how a rollout goes. The address is a secret, and reaches no log.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};
use tenantry_domain::event::{Progress, Step};
use tenantry_domain::group::{Notify, is_private};
use tenantry_domain::model::ids::RolloutId;
use tenantry_domain::rollout::{Rollout, RolloutStatus};
use tenantry_domain::{clip, describe, join};
use tenantry_runtime::{StepError, http_client};

use crate::Sweeper;

const POST_TIME: Duration = Duration::from_secs(5);

/// The `detail` of an event about a rollout. The rest of the message comes from the table.
#[derive(Debug, Deserialize)]
pub struct Notice {
    rollout: RolloutId,
    #[serde(flatten)]
    news: News,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(tag = "kind")]
enum News {
    #[serde(rename = "rollout_progress")]
    Progress { step: Step, wave: usize },
    #[serde(rename = "rollout")]
    End { status: RolloutStatus },
}

impl Notice {
    pub fn is_end(&self) -> bool {
        matches!(self.news, News::End { .. })
    }
}

impl Sweeper {
    pub async fn tell(&self, notice: &Notice) -> Result<(), StepError> {
        let Some(rollout) = self.ops.store.rollout(&notice.rollout).await? else { return Ok(()) };
        let id = &rollout.terms().app_group;
        let notify = self.ops.store.group(id).await?.and_then(|group| group.into_value().content.delivery.notify);
        let (Some(notify), Some(text)) = (notify, text(&rollout, notice.news)) else { return Ok(()) };
        let (secret, body) = match &notify {
            Notify::Slack(secret) => (secret, json!({ "text": for_slack(&text), "mrkdwn": false })),
            Notify::Webhook(secret) => (secret, for_webhook(&rollout, notice.news, text)),
        };
        let sent = async { post(&self.ops.secrets.text(&secret.in_group(id)).await?, &body).await };
        sent.await.map_err(|cause| std::io::Error::other(format!("the webhook of {id} was not told: {cause}")).into())
    }
}

/// `None` for an end that another message has told.
fn text(rollout: &Rollout, news: News) -> Option<String> {
    let (terms, waves) = (rollout.terms(), rollout.last_wave() + 1);
    let what = match news {
        News::Progress { step: Step::Started, .. } => "has started".to_owned(),
        News::Progress { step: Step::RollingBack, .. } => "is rolling back".to_owned(),
        News::Progress { step: Step::WaveFinished, wave } if wave < waves => {
            format!("has finished wave {wave} of {waves}")
        }
        News::Progress { step: Step::AwaitingApproval, wave } => {
            format!("awaits approval at wave {wave}: tenantry rollout approve {}", terms.id)
        }
        News::Progress { step: Step::Halted, wave } => {
            format!("has halted at wave {wave}: {}", join(rollout.progress().error.as_ref().map(|error| &error.cause)))
        }
        News::End { status: RolloutStatus::Success } => "has succeeded".to_owned(),
        News::End { status: RolloutStatus::Cancelled } => "was cancelled".to_owned(),
        News::End { status: RolloutStatus::RolledBack } => "was rolled back".to_owned(),
        News::Progress { step: Step::WaveFinished, .. } | News::End { .. } => return None,
    };
    let lines = [
        ("Changes", clip(&terms.changes, 2_000)),
        ("Asked by", terms.started_by.clone()),
        ("Approved by", join(rollout.approvers())),
    ];
    let lines =
        lines.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("\n{label}: {text}"));
    Some(format!("{}: rollout {} {what}{}", terms.app_group, terms.id, String::from_iter(lines)))
}

/// With these three escaped, no name or reason can make a link or call a channel.
fn for_slack(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn for_webhook(rollout: &Rollout, news: News, text: String) -> Value {
    let mut body = match news {
        News::Progress { step, wave } => json!(Progress::of(rollout, step, wave)),
        News::End { status } => {
            let mut body = json!(Progress::of(rollout, Step::WaveFinished, rollout.progress().wave + 1));
            (body["step"], body["status"]) = (json!("ended"), json!(status));
            body
        }
    };
    body["text"] = text.into();
    body
}

async fn post(address: &str, body: &Value) -> Result<(), String> {
    let url = Url::parse(address).ok().filter(is_private).ok_or("its secret is not an https address")?;
    let http = http_client(&url, POST_TIME).map_err(|error| describe(&error))?;
    let send = || async {
        let status =
            http.post(url.clone()).json(body).send().await.map_err(|error| describe(&error.without_url()))?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answers {status}")) }
    };
    send.retry(ExponentialBuilder::default()).await
}
