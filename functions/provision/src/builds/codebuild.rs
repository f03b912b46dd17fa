use std::collections::BTreeMap;

use aws_sdk_codebuild::error::ProvideErrorMetadata;
use aws_sdk_codebuild::types::{self, EnvironmentVariable, EnvironmentVariableType, StatusType};
use jiff::{SignedDuration, Timestamp};
use tenantry_domain::build_order::Order;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::provisioning::{Build, ProjectName};

use super::{Error, LAST_LINES, Progress, Queue, Start, failure, outputs};

pub const RAISE_THE_QUOTA: &str =
    "Ask AWS for more concurrent Linux/Small builds (quota L-9D07B6EF of codebuild), then retry.";
const TOKEN_VARIABLE: &str = "TENANTRY_BUILD_TOKEN";
const OUTPUTS_VARIABLE: &str = "TENANTRY_OUTPUTS";
/// CodeBuild is reported to refuse a variable of more than 4,096 characters.
const VARIABLE_BYTES: usize = 4_000;
const SHORTEST_TIMEOUT_MINUTES: u32 = 5;
const CLOCK_DRIFT_SECONDS: i64 = 120;
const BUILDS_PER_CALL: usize = 100;
const LOG_PAGES: usize = 10;
/// For what a build does before its timeout starts to count.
const QUEUE_SLACK: SignedDuration = SignedDuration::from_mins(10);
/// A build that ended this recently may have filled the queue when the start was refused.
const JUST_ENDED: SignedDuration = SignedDuration::from_mins(1);

pub struct CodeBuild {
    client: aws_sdk_codebuild::Client,
    logs: aws_sdk_cloudwatchlogs::Client,
    default_project: String,
}

impl CodeBuild {
    pub fn new(aws: &aws_types::SdkConfig, default_project: String) -> Self {
        Self {
            client: aws_sdk_codebuild::Client::new(aws),
            logs: aws_sdk_cloudwatchlogs::Client::new(aws),
            default_project,
        }
    }

    fn project<'a>(&'a self, own: Option<&'a ProjectName>) -> &'a str {
        own.map_or(&self.default_project, ProjectName::as_str)
    }

    pub(super) async fn start(&self, token: &str, order: &Order, is_repeat: bool) -> Result<Start, Error> {
        let variables =
            order.variables.iter().flat_map(|(name, value)| parts(name, value)).chain([(TOKEN_VARIABLE.into(), token)]);
        let variable = |(name, value): (String, &str)| {
            EnvironmentVariable::builder().name(name).value(value).r#type(EnvironmentVariableType::Plaintext).build()
        };
        let project = self.project(order.project.as_ref());
        let minutes = order.timeout_seconds.div_ceil(60).max(SHORTEST_TIMEOUT_MINUTES);
        let request = (self.client.start_build().project_name(project).idempotency_token(token))
            .timeout_in_minutes_override(minutes.cast_signed())
            .set_environment_variables_override(Some(
                variables.map(variable).collect::<Result<_, _>>().map_err(Error::starting)?,
            ));
        let error = match request.send().await {
            Ok(reply) => return Ok(Start::Started(reply.build_value.and_then(|build| build.id).unwrap_or_default())),
            Err(error) => error,
        };
        match error.code() {
            Some("AccountLimitExceededException") => {
                let cause = format!("CodeBuild refused to start {project}: {}", error.message().unwrap_or_default());
                self.judge_queue(project, cause, order).await
            }
            // For a repeat this can mean that the first start did go through, which the next look will find.
            Some("InvalidInputException") if is_repeat => Err(Error::starting(error)),
            Some("InvalidInputException" | "ResourceNotFoundException" | "AccessDeniedException") => {
                let cause = format!("CodeBuild refused to start {project}: {}", error.message().unwrap_or_default());
                Ok(Start::Refused(Failure::new(
                    Code::ServiceAccess,
                    cause,
                    "Check that the project exists and that Tenantry may start it, then retry.",
                )))
            }
            _ => Err(Error::starting(error)),
        }
    }

    /// A quota of 0 gives the same error as a queue that is full. Only a queue that moves is worth waiting in.
    async fn judge_queue(&self, project: &str, cause: String, order: &Order) -> Result<Start, Error> {
        let newest = self.client.list_builds_for_project().project_name(project).send().await;
        let builds = self.describe(newest.map_err(Error::following)?.ids()).await?;
        let time = |seconds: i64| Timestamp::from_second(seconds).ok();
        let moved_at = builds.iter().filter_map(|build| time(build.end_time.or(build.start_time)?.secs())).max();
        let is_running = builds.iter().any(|build| build.build_status() == Some(&StatusType::InProgress));
        let patience = match is_running {
            true => SignedDuration::from_secs(order.timeout_seconds.into()) + QUEUE_SLACK,
            false => JUST_ENDED,
        };
        if let Some(deadline) = moved_at.map(|at| at + patience).filter(|deadline| *deadline > Timestamp::now()) {
            return Ok(Start::QueueFull(Queue { cause, deadline }));
        }
        let seen = if is_running { "Its builds have stopped moving" } else { "None of its builds is running" };
        Ok(Start::Refused(Failure::new(
            Code::QuotaExceeded,
            format!("{}. {seen}", cause.trim_end_matches('.')),
            RAISE_THE_QUOTA,
        )))
    }

    /// CodeBuild forgets an idempotency token after five minutes, so the token is also one of the build's variables.
    pub(super) async fn find(&self, wanted: &Build) -> Result<Option<String>, Error> {
        let list = self.client.list_builds_for_project().project_name(self.project(wanted.project.as_ref()));
        // Newest first is the default. Asking for an order is refused once a project has over 100 builds.
        let mut pages = list.into_paginator().send();
        while let Some(page) = pages.next().await {
            let builds = self.describe(page.map_err(Error::following)?.ids()).await?;
            let has_token = |build: &&types::Build| {
                let variables = build.environment().map(|environment| environment.environment_variables());
                variables.unwrap_or_default().iter().any(|it| it.name == TOKEN_VARIABLE && it.value == wanted.token)
            };
            if let Some(build) = builds.iter().find(has_token) {
                return Ok(build.id.clone());
            }
            let too_early = wanted.requested_at.as_second() - CLOCK_DRIFT_SECONDS;
            if builds.iter().any(|build| build.start_time.is_some_and(|time| time.secs() < too_early)) {
                break;
            }
        }
        Ok(None)
    }

    async fn describe(&self, ids: &[String]) -> Result<Vec<types::Build>, Error> {
        let mut builds = Vec::new();
        for ids in ids.chunks(BUILDS_PER_CALL) {
            let reply = self.client.batch_get_builds().set_ids(Some(ids.to_vec())).send().await;
            builds.extend(reply.map_err(Error::following)?.builds.unwrap_or_default());
        }
        Ok(builds)
    }

    pub(super) async fn progress(&self, ids: Vec<String>) -> Result<BTreeMap<String, Progress>, Error> {
        let builds = self.describe(&ids).await?;
        let mut progress = BTreeMap::new();
        for id in ids {
            let state = match builds.iter().find(|build| build.id() == Some(&id)) {
                None => Progress::Ended(Err(Failure::new(
                    Code::BuildFailed,
                    format!("CodeBuild no longer has the build {id}"),
                    "Retry.",
                ))),
                Some(build) => match build.build_status() {
                    None | Some(StatusType::InProgress) => Progress::Running,
                    Some(StatusType::Succeeded) => {
                        let exported = build
                            .exported_environment_variables()
                            .iter()
                            .find(|it| it.name() == Some(OUTPUTS_VARIABLE));
                        Progress::Ended(outputs(exported.and_then(|it| it.value()).unwrap_or_default()))
                    }
                    Some(status) => Progress::Ended(Err(self.explain(build, status).await)),
                },
            };
            progress.insert(id, state);
        }
        Ok(progress)
    }

    async fn explain(&self, build: &types::Build, status: &StatusType) -> Failure {
        let phase =
            build.phases().iter().find(|phase| phase.phase_status().is_some_and(|it| it != &StatusType::Succeeded));
        let name = phase.and_then(|phase| phase.phase_type()).map_or("unknown", |name| name.as_str());
        let reason = phase
            .into_iter()
            .flat_map(|phase| phase.contexts())
            .filter_map(|context| context.message())
            .find(|it| !it.is_empty());
        let reason = reason.map(|reason| format!(" ({})", tenantry_domain::clip(reason, 300))).unwrap_or_default();

        let location = build.logs();
        let log = match location.and_then(|logs| logs.group_name().zip(logs.stream_name())) {
            Some((group, stream)) => self.log_end(group, stream).await,
            None => String::new(),
        };
        let link = location.and_then(|logs| logs.deep_link()).or(build.arn()).unwrap_or_default();
        failure(&format!("the build ended as {} in phase {name}{reason}", status.as_str()), &log, link)
    }

    /// A page can be empty, or hold only CodeBuild's own lines, and still have earlier ones.
    async fn log_end(&self, group: &str, stream: &str) -> String {
        let (mut lines, mut token) = (Vec::new(), None);
        for _ in 0..LOG_PAGES {
            let request = self.logs.get_log_events().log_group_name(group).log_stream_name(stream).limit(200);
            let page = match request.set_next_token(token.clone()).send().await {
                Ok(page) => page,
                // The result stands without its log.
                Err(error) => {
                    tracing::warn!(error = tenantry_domain::describe(&error), "a build's log could not be read");
                    break;
                }
            };
            let messages = page.events.into_iter().flatten().filter_map(|event| event.message);
            lines.splice(..0, messages.filter(|it| !it.starts_with("[Container]") && !it.trim().is_empty()));
            if lines.len() >= LAST_LINES || page.next_backward_token.is_none() || page.next_backward_token == token {
                break;
            }
            token = page.next_backward_token;
        }
        lines.join("\n")
    }
}

/// A long value goes in `NAME_1`, `NAME_2` and so on, and `NAME` is empty, so that nobody takes a part for the whole.
fn parts<'a>(name: &str, mut value: &'a str) -> Vec<(String, &'a str)> {
    if value.len() <= VARIABLE_BYTES {
        return vec![(name.to_owned(), value)];
    }
    let mut parts = vec![(name.to_owned(), "")];
    while !value.is_empty() {
        let (part, rest) = value.split_at(value.floor_char_boundary(VARIABLE_BYTES));
        parts.push((format!("{name}_{}", parts.len()), part));
        value = rest;
    }
    parts
}
