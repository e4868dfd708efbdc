//! The part of the `claude` command line that concerns MCP.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// The release whose page this dialect follows.
pub const VERSION: &str = "2.1.358";

/// A reference host that follows the MCP configuration page of Claude Code.
#[derive(Debug, Parser)]
#[command(name = "claude", bin_name = "hostcheck engine claude", no_binary_name = true, version = VERSION)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub turns: Turns,
}

#[derive(Debug, Args)]
pub struct Sources {
    /// Servers for this session, as JSON text or the path of a file
    #[arg(long, value_name = "CONFIG", num_args = 1..)]
    pub mcp_config: Vec<String>,
    /// Use only managed servers and those of --mcp-config
    #[arg(long)]
    pub strict_mcp_config: bool,
    /// Load the plugin in this folder
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// More settings, as JSON text or the path of a file
    #[arg(long)]
    pub settings: Option<String>,
}

#[derive(Debug, Args)]
pub struct Turns {
    /// The first prompt; with --print it defaults to standard input
    pub prompt: Option<String>,
    /// Answer and exit, without an interactive session
    #[arg(short, long)]
    pub print: bool,
    /// With stream-json, read prompts and control requests from standard input
    #[arg(long, default_value = "text", requires = "print")]
    pub input_format: Format,
    /// With stream-json, print one event on each line
    #[arg(long, default_value = "text", requires = "print")]
    pub output_format: Format,
    /// Tools that run unasked, such as mcp__docs or mcp__docs__search
    #[arg(long = "allowedTools", alias = "allowed-tools", value_name = "RULE", num_args = 1.., value_delimiter = ',')]
    pub allowed_tools: Vec<String>,
    /// Tools that the model never sees
    #[arg(long = "disallowedTools", alias = "disallowed-tools", value_name = "RULE", num_args = 1.., value_delimiter = ',')]
    pub disallowed_tools: Vec<String>,
    /// An MCP tool that answers permission prompts
    #[arg(long, value_name = "TOOL", requires = "print")]
    pub permission_prompt_tool: Option<String>,
    /// The model named in requests
    #[arg(long, default_value = "claude")]
    pub model: String,
    /// No effect; the real host needs it for stream-json
    #[arg(long)]
    verbose: bool,
    /// No effect; conversations are never saved
    #[arg(long)]
    no_session_persistence: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    StreamJson,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Configure and inspect MCP servers
    #[command(subcommand)]
    Mcp(Mcp),
}

#[derive(Debug, Subcommand)]
pub enum Mcp {
    /// Add a server
    Add(Add),
    /// Add a server from its JSON entry
    AddJson {
        #[arg(short, long, default_value = "local")]
        scope: Scope,
        name: String,
        json: String,
    },
    /// Remove a server
    Remove {
        /// Needed when several scopes have the name
        #[arg(short, long)]
        scope: Option<Scope>,
        name: String,
    },
    /// Connect to every server, and show its status and all warnings
    List,
    /// Connect to one server, and show its status and entry
    Get { name: String },
    /// Sign in to an http or sse server with OAuth
    Login {
        name: String,
        /// Only print the URL, and accept the redirect URL on standard input too
        #[arg(long)]
        no_browser: bool,
    },
    /// Forget a server's sign-in
    Logout { name: String },
}

#[derive(Debug, Args)]
pub struct Add {
    #[arg(short, long, default_value = "local")]
    pub scope: Scope,
    #[arg(short, long, default_value = "stdio")]
    pub transport: Transport,
    /// A variable for a stdio server
    #[arg(short, long, value_name = "KEY=VALUE", num_args = 1..)]
    pub env: Vec<String>,
    /// A header for a remote server
    #[arg(short = 'H', long, value_name = "NAME: VALUE", num_args = 1..)]
    pub header: Vec<String>,
    /// The OAuth client to sign in as
    #[arg(long)]
    pub client_id: Option<String>,
    /// The port of the OAuth callback
    #[arg(long)]
    pub callback_port: Option<u16>,
    pub name: String,
    pub command_or_url: String,
    /// Put -- before the command if any of these starts with a dash
    pub args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Scope {
    Local,
    Project,
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Transport {
    Stdio,
    Sse,
    #[value(alias = "streamable-http")]
    Http,
}
