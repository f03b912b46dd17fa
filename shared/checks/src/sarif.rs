//! A report as SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use crate::{Finding, Report, Rule};

impl Report {
    pub fn to_sarif(&self) -> Value {
        let rules: Vec<_> = Rule::ALL.iter().copied().map(descriptor).collect();
        let notifications: Vec<_> = self
            .not_checked
            .iter()
            .map(|app| json!({"level": "warning", "message": message(&app.to_string())}))
            .collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "tenantry", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
                "results": self.findings.iter().map(result).collect::<Vec<_>>(),
            }],
        })
    }
}

fn descriptor(rule: Rule) -> Value {
    json!({
        "id": rule.id(),
        "name": format!("{rule:?}"),
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": rule.consequence()},
        "help": {"text": format!("{} To waive it, add the comment `# tenantry: waive {rule}: <reason>`.", rule.fix())},
        "defaultConfiguration": {"level": "warning"},
    })
}

fn result(finding: &Finding) -> Value {
    let suppression = finding.waived.iter().map(|reason| json!({"kind": "inSource", "justification": reason}));
    json!({
        "ruleId": finding.rule.id(),
        "ruleIndex": finding.rule as usize,
        "level": "warning",
        "message": message(&format!("{}. {} Fix: {}", finding.problem, finding.consequence, finding.fix)),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&finding.file)},
            "region": {"startLine": finding.line},
        }}],
        "suppressions": suppression.collect::<Vec<_>>(),
    })
}

/// In a SARIF message, single braces mark an argument.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
