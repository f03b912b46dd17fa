//! The command line's own definitions as Markdown, so that `docs/reference/cli.md` cannot differ from `--help`.

use clap::{Arg, Command};

use crate::output::maybe;

const OPENING: &str = "\
# Command line

<!-- Made by `tenantry reference`. To change it, edit the help texts in cli/src. -->

`tenantry COMMAND --help` prints the same texts. [Concepts](../learn/concepts.md#which-command) tells the commands that sound alike apart.

| Exit status | Meaning |
|---|---|
| 1 | A request was refused, a check or awaited work failed, there is drift, or an awaited rollout was cancelled, superseded or rolled back |
| 2 | The command line is wrong |

Every command takes these options:";

pub fn page(program: Command) -> String {
    let mut program = program.disable_help_flag(true).disable_version_flag(true).disable_help_subcommand(true);
    program.build();
    let index = program.get_subcommands().map(|command| {
        let name = command.get_name();
        format!("| [`{name}`](#tenantry-{name}) | {} |\n", cell(&maybe(command.get_about())))
    });
    format!(
        "{OPENING}\n\n{}| Command | What it does |\n|---|---|\n{}\n{}",
        table(program.get_arguments()),
        index.collect::<String>(),
        program.get_subcommands().map(|command| section(command, &program, "##")).collect::<String>(),
    )
}

fn section(command: &Command, parent: &Command, level: &str) -> String {
    let (name, about) = (maybe(command.get_bin_name()), maybe(command.get_about()));
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
    let is_own = |arg: &&Arg| !arg.is_global_set() || parent.get_arguments().all(|its| its.get_id() != arg.get_id());
    let arguments = table(command.get_arguments().filter(is_own));
    let inner: String = command.get_subcommands().map(|inner| section(inner, command, "###")).collect();
    format!("{level} {name}\n\n{about}.\n\n```text\n{usage}\n```\n\n{arguments}{inner}")
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let described = arguments.filter(|arg| !arg.is_hide_set()).map(|arg| (arg, meaning(arg)));
    // The usage line says all that there is to say of a bare <TENANT>.
    let rows: String = described
        .filter(|(arg, meaning)| !arg.is_positional() || !meaning.is_empty())
        .map(|(arg, meaning)| {
            let short = arg.get_short().map(|short| format!("`-{short}`, "));
            format!("| {}`{arg}` | {} |\n", maybe(short), cell(&meaning))
        })
        .collect();
    if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}\n") }
}

fn meaning(arg: &Arg) -> String {
    let mut sentences: Vec<_> = arg.get_help().iter().map(ToString::to_string).collect();
    if arg.get_action().takes_values() {
        let choices = arg.get_possible_values().into_iter().map(|choice| {
            let help = choice.get_help().map(|help| format!(" ({help})"));
            format!("`{}`{}", choice.get_name(), maybe(help))
        });
        let choices = choices.collect::<Vec<_>>().join(", ");
        sentences.extend((!choices.is_empty()).then(|| format!("One of {choices}")));
        sentences.extend(arg.get_env().map(|name| format!("Also read from `{}`", name.display())));
        sentences.extend(arg.get_default_values().iter().map(|value| format!("The default is `{}`", value.display())));
    }
    sentences.join(". ")
}

/// Markdown would take a bar for the end of a cell.
fn cell(text: &str) -> String {
    text.replace('|', "\\|")
}
