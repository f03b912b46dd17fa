//! Step Functions, by rustack, in memory. Executions die with the process, and the table holds all progress.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use aws_types::SdkConfig;
use rustack_cli::stepfunctions_api::{ApiLimits, ApiSupervisor, StepFunctionsApi};
use rustack_stepfunctions_core::{
    ExecutionLimits, ExecutionSupervisor, HistoryLimits, LambdaTaskCommand, LambdaTaskPort, Payload, Registry,
    RegistryCapacities, RegistryLimits, RegistrySupervisor, RuntimeLimits, StateSupport, TaskCall, TaskFailure,
    TaskSupport, TenantScope,
};
use rustack_stepfunctions_http::{RequestScope, StepFunctionsHttpConfig, StepFunctionsHttpService};
use serde_json::{Value, json};
use tenantry_dispatch::StateMachines;

use super::{ACCOUNT, REGION};
use crate::functions::Functions;

const DEFINITIONS: [(&str, &str); 2] = [
    ("pipeline", include_str!("../../../statemachines/pipeline.asl.json")),
    ("rollout", include_str!("../../../statemachines/rollout.asl.json")),
];
/// The functions that the definitions name as `${git_update}` and so on.
const TASK_FUNCTIONS: [&str; 5] = ["lifecycle", "provision", "git-update", "argocd-sync", "rollout"];
/// Stands for Lambda's own timeout, which leases rely on.
const FUNCTION_TIMEOUT: Duration = Duration::from_secs(300);

pub fn state_machines() -> StateMachines {
    let arn = |name| format!("arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:{name}");
    StateMachines { pipeline_arn: arn("pipeline"), rollout_arn: arn("rollout") }
}

pub async fn create_state_machines(aws: &SdkConfig) -> Result<()> {
    let client = aws_sdk_sfn::Client::new(aws);
    for (name, definition) in DEFINITIONS {
        let fill =
            |text: String, function: &&str| text.replace(&format!("${{{}}}", function.replace('-', "_")), function);
        let definition = TASK_FUNCTIONS.iter().fold(definition.to_owned(), fill);
        let role = format!("arn:aws:iam::{ACCOUNT}:role/local");
        client.create_state_machine().name(name).definition(definition).role_arn(role).send().await?;
    }
    Ok(())
}

pub struct StepFunctions {
    pub service: StepFunctionsHttpService,
    _supervisors: (ApiSupervisor, RegistrySupervisor),
}

impl StepFunctions {
    pub fn start(functions: Arc<Functions>) -> Result<Self> {
        // The engine's default budgets, and its day of retention, run out after a few thousand executions.
        let port: Arc<dyn LambdaTaskPort> = Arc::new(Port(functions));
        let runtime = ExecutionSupervisor::new(
            RuntimeLimits::new(2_048, 512, 8)?,
            HistoryLimits::default(),
            2 << 30,
            Some(port),
        )?;
        let capacities = RegistryCapacities::new(16, 64, 100_000, 1_000_000)?;
        let limits = RegistryLimits::new(capacities, Duration::from_secs(60), 1_024)?;
        let per_execution = ExecutionLimits::new(Duration::from_hours(24), 100_000)?;

        let scope = TenantScope::new("aws", REGION, ACCOUNT)?;
        let (registry, registry_supervisor) =
            Registry::new_with_state_support(scope.clone(), limits, runtime, per_execution, StateSupport::Sequential)?;
        let api_limits = ApiLimits::new(128, 8, 10_000, 64 << 20)?;
        let (api, api_supervisor) = StepFunctionsApi::new(scope, TaskSupport::Lambda, registry, api_limits)?;
        let config =
            StepFunctionsHttpConfig::new(RequestScope::new("aws".into(), REGION.into(), ACCOUNT.into())?, true, None)?;
        Ok(Self {
            service: StepFunctionsHttpService::new(api, config),
            _supervisors: (api_supervisor, registry_supervisor),
        })
    }
}

/// Serves `lambda:invoke` from the functions in this process.
struct Port(Arc<Functions>);

impl std::fmt::Debug for Port {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Port")
    }
}

impl LambdaTaskPort for Port {
    fn start(&self, command: LambdaTaskCommand) -> Result<TaskCall, TaskFailure> {
        let (call, mut responder) = TaskCall::channel();
        responder.started().map_err(|_| TaskFailure::service_exception())?;
        let (functions, parameters) = (self.0.clone(), command.dispatch().parameters().value().clone());
        tokio::spawn(async move { responder.finish(invoke(functions, parameters).await) });
        Ok(call)
    }
}

async fn invoke(functions: Arc<Functions>, mut parameters: Value) -> Result<Payload, TaskFailure> {
    let name = parameters["FunctionName"].as_str().unwrap_or_default().to_owned();
    let (function, event) = (name.clone(), parameters["Payload"].take());
    // A task of its own turns a panic into a failed invocation.
    let invocation =
        tokio::spawn(async move { tokio::time::timeout(FUNCTION_TIMEOUT, functions.invoke(&function, &event)).await });
    let (kind, message) = match invocation.await {
        Ok(Ok(Ok(reply))) => {
            let reply = Payload::from_value(&json!({ "StatusCode": 200, "Payload": reply }));
            return reply.map_err(|_| TaskFailure::service_exception());
        }
        Ok(Ok(Err(error))) => (error.name, error.to_string()),
        Ok(Err(elapsed)) => ("Sandbox.Timedout", elapsed.to_string()),
        Err(panic) => ("Runtime.ExitError", panic.to_string()),
    };
    tracing::warn!(function = name, error = message, "an invocation failed");
    let cause = json!({ "errorType": kind, "errorMessage": message }).to_string();
    Err(TaskFailure::new(kind, Some(&cause)).unwrap_or_else(|_| TaskFailure::service_exception()))
}
