//! `cargo xtask official`: the engine's core and the mocks, judged by software that this project did not write.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::peers::{self, Running};
use crate::{npm, workspace};

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

/// The server scenarios that need none of the suite's named fixtures.
const SERVER_SCENARIOS: [(&str, &[&str]); 2] = [
    (LEGACY, &["server-initialize", "server-session-lifecycle", "ping"]),
    (MODERN, &["server-stateless", "http-header-validation", "caching", "sep-2164-resource-not-found"]),
];
const SERVER_SCENARIOS_OF_BOTH: [&str; 5] =
    ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection", "server-sse-multiple-streams"];

/// The model providers' own clients.
const SDKS: [&str; 3] = ["openai@7.83.0", "@anthropic-ai/sdk@1.25.0", "@google/genai@3.12.0"];

/// The protocol's own clients.
const TYPESCRIPT_SDK: &str = "@modelcontextprotocol/client@2.6.0";
const PYTHON_SDK: &str = "mcp==2.4.1";

/// The suite's client scenarios for extensions, which no revision requires. It has none for tasks.
const EXTENSION_SCENARIOS: [&str; 6] = [
    "auth/client-credentials-basic",
    "auth/client-credentials-jwt",
    "auth/enterprise-managed-authorization",
    "auth/wif-jwt-bearer",
    "auth/dpop",
    "auth/dpop-nonce",
];

/// The hidden task with which this one goes on inside its namespace.
pub const ISOLATED: &str = "official-isolated";

pub fn run() -> Result<ExitCode> {
    let (installed, hostcheck) = (peers::install()?, workspace::build(&["--bin", "hostcheck"])?);
    let of_sdks = [
        ("model SDKs", sdks_read_the_model(&hostcheck)?),
        ("TypeScript MCP SDK", typescript_sdk_uses_the_mocks(&hostcheck)?),
        ("Python MCP SDK", python_sdk_uses_the_mocks(&hostcheck)?),
    ];
    let of_protocol = peers::continue_isolated(ISOLATED, [installed, hostcheck, peers::build_client()?])?;
    for (title, passed) in of_sdks {
        println!("{title}: {}", if passed { "all passed" } else { "FAILED, as shown at the start" });
    }
    Ok(if of_sdks.iter().all(|(_, passed)| *passed) { of_protocol } else { ExitCode::FAILURE })
}

fn sdks_read_the_model(hostcheck: &Path) -> Result<bool> {
    let modules = npm::install("official-sdks", &SDKS, false)?.join("node_modules");
    passes_as_host(hostcheck, "official-sdks/sdks.toml", &["sdk/"], ("NODE_PATH", &modules))
}

fn typescript_sdk_uses_the_mocks(hostcheck: &Path) -> Result<bool> {
    let modules = npm::install("official-typescript", &[TYPESCRIPT_SDK], false)?.join("node_modules");
    passes_as_host(hostcheck, "official-mcp-sdks/typescript.toml", &["both/", "typescript/"], ("NODE_PATH", &modules))
}

fn python_sdk_uses_the_mocks(hostcheck: &Path) -> Result<bool> {
    let packages = workspace::root().join("target/official-python");
    workspace::install_once(&packages, &[PYTHON_SDK], || {
        let mut pip = Command::new("python3");
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--only-binary=:all:",
            "--upgrade",
        ]);
        workspace::run(pip.arg("--target").arg(&packages).arg(PYTHON_SDK))
            .map_err(|cause| format!("the Python SDK needs Python 3.10 or later, with pip, on PATH: {cause}").into())
    })?;
    passes_as_host(hostcheck, "official-mcp-sdks/python.toml", &["both/"], ("PYTHONPATH", &packages))
}

/// Runs an SDK as a host, in hostcheck's own sandbox, on the scenarios beside its adapter. The variable tells the
/// adapter where the SDK is installed.
fn passes_as_host(hostcheck: &Path, adapter: &str, filters: &[&str], variable: (&str, &Path)) -> Result<bool> {
    let adapter = workspace::root().join("xtask").join(adapter);
    let mut run = Command::new(hostcheck);
    run.arg("run").args(filters).arg("--scenarios").arg(adapter.with_file_name("scenarios"));
    Ok(run.arg("--host").arg(adapter).env(variable.0, variable.1).status()?.success())
}

pub fn run_isolated(installed: &str, hostcheck: &str, client: &str) -> Result<ExitCode> {
    let mut checks = Checks { installed: installed.into(), client: client.into(), summary: Vec::new(), failed: false };
    let _ = fs::remove_dir_all(checks.installed.join("results"));
    // The suite passes this scenario for a client that does nothing. Our verdict must not.
    if checks.scenario("control", &["client", "--command", "true"], LEGACY, "initialize").is_ok() {
        return Err("a client that does nothing passed".into());
    }
    checks.client_scenarios()?;
    checks.server_scenarios(hostcheck)?;
    checks.server_everything()?;
    println!("\n{}", checks.summary.join("\n"));
    Ok(ExitCode::from(u8::from(checks.failed)))
}

struct Checks {
    installed: PathBuf,
    client: PathBuf,
    summary: Vec<String>,
    failed: bool,
}

/// One line of the suite's `checks.json`.
#[derive(Deserialize)]
pub struct Check {
    pub id: String,
    status: CheckStatus,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum CheckStatus {
    Success,
    Failure,
    Warning,
    Skipped,
    Info,
}

impl Checks {
    fn client_scenarios(&mut self) -> Result<()> {
        let command = peers::quoted(&self.client);
        for revision in [LEGACY, MODERN] {
            let file = format!("node_modules/@modelcontextprotocol/conformance/requirements/{revision}.yaml");
            let requirements = fs::read_to_string(self.installed.join(file))?;
            let required = requirements.lines().skip_while(|line| *line != "client:").skip(1);
            let names: Vec<_> = required.map_while(|line| line.strip_prefix("  - ")).collect();
            // Each alone, since the suite's own batch mode ignores a client that exits with an error.
            self.group(&format!("client {revision}"), &names, |checks, name| {
                checks.scenario("client", &["client", "--command", &command], revision, name)
            });
            // The suite would skip them, since they belong to no revision.
            self.group(&format!("client extensions {revision}"), &EXTENSION_SCENARIOS, |checks, name| {
                checks.scenario("client", &["client", "--command", &command, "--force"], revision, name)
            });
        }
        Ok(())
    }

    fn server_scenarios(&mut self, hostcheck: &str) -> Result<()> {
        let script = workspace::root().join("xtask/official-mock.toml");
        let mut mock = Command::new(hostcheck);
        let mut mock = Running(mock.arg("mock").arg(script).args(["--listen", "0"]).stdout(Stdio::piped()).spawn()?);
        let url = first_line_with(mock.0.stdout.as_mut(), "http://")?;
        for (revision, own) in SERVER_SCENARIOS {
            self.group(&format!("mock {revision}"), &[own, &SERVER_SCENARIOS_OF_BOTH].concat(), |checks, name| {
                checks.scenario("server", &["server", "--url", &url], revision, name)
            });
        }
        Ok(())
    }

    fn server_everything(&mut self) -> Result<()> {
        // No other program is in this network namespace, so any port is free.
        const PORT: &str = "3001";
        let program = peers::everything(&self.installed);
        let mut http = Command::new(&program);
        http.arg("streamableHttp").env("PORT", PORT).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut http = Running(http.spawn()?);
        first_line_with(http.0.stderr.as_mut(), "listening")?;

        self.group("server-everything", &["stdio", "http"], |checks, transport| {
            let calls = json!({ "toolCalls": [
                { "name": "echo", "arguments": { "message": "héllo" } },
                { "name": "get-sum", "arguments": { "a": 2, "b": 3 } },
                { "name": "get-tiny-image", "arguments": {} },
                { "name": "get-roots-list", "arguments": {} },
            ] });
            let mut client = Command::new(&checks.client);
            match transport {
                "stdio" => client.arg(&program).arg("stdio"),
                _ => client.arg(format!("http://127.0.0.1:{PORT}/mcp")),
            };
            let output = workspace::output(client.env("MCP_CONFORMANCE_CONTEXT", calls.to_string()))?;
            let expected =
                ["listed get-sum", "Echo: héllo", "The sum of 2 and 3 is 5.", "[image: image/png]", "URI: file:///"];
            match expected.iter().find(|text| !output.contains(**text)) {
                Some(missing) => Err(format!("no `{missing}` in:\n{output}").into()),
                None => Ok(()),
            }
        });
        Ok(())
    }

    fn group(&mut self, title: &str, names: &[&str], check: impl Fn(&Self, &str) -> Result<()>) {
        let mut passed = 0;
        for name in names {
            match check(self, name) {
                Ok(()) => {
                    passed += 1;
                    println!("pass  {title}  {name}");
                }
                Err(cause) => println!("FAIL  {title}  {name}: {cause}"),
            }
        }
        self.failed |= names.is_empty() || passed < names.len();
        self.summary.push(format!("{title}: {passed} of {} passed", names.len()));
    }

    /// A pass needs the suite's own approval, at least one successful check, and neither a failure nor a warning.
    fn scenario(&self, role: &str, args: &[&str], revision: &str, name: &str) -> Result<()> {
        let results = self.installed.join("results").join(role).join(revision).join(name);
        fs::create_dir_all(&results)?;
        let log = fs::File::create(results.join("log.txt"))?;
        let mut suite = Command::new(peers::suite(&self.installed));
        suite.args(args).args(["--scenario", name, "--spec-version", revision, "--output-dir"]).arg(&results);
        let status = suite.stdout(log.try_clone()?).stderr(log).status()?;

        let checks = read_checks(&results)?;
        let objections =
            checks.iter().filter(|check| matches!(check.status, CheckStatus::Failure | CheckStatus::Warning));
        let mut problems: Vec<_> = objections.map(|check| format!("{:?} in {}", check.status, check.id)).collect();
        if !checks.iter().any(|check| check.status == CheckStatus::Success) {
            problems.push("no check succeeded".to_owned());
        }
        if !status.success() {
            problems.push(format!("the suite ended with {status}"));
        }
        if problems.is_empty() {
            Ok(())
        } else {
            Err(format!("{}; see {}", problems.join(", "), results.display()).into())
        }
    }
}

/// The suite puts `checks.json` in a folder of its own naming.
pub fn read_checks(folder: &Path) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            checks.extend(read_checks(&path)?);
        } else if path.ends_with("checks.json") {
            checks.extend(serde_json::from_slice::<Vec<Check>>(&fs::read(path)?)?);
        }
    }
    Ok(checks)
}

/// The line with which a server says that it is ready.
fn first_line_with(output: Option<impl Read>, text: &str) -> Result<String> {
    let mut lines = BufReader::new(output.ok_or("the output is not piped")?).lines().map_while(|line| line.ok());
    Ok(lines.find(|line| line.contains(text)).ok_or("a server ended before it was ready")?)
}
