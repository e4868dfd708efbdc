//! Which variables hold credentials. The page gives five examples; the rest is what the real host was seen to do.

use url::Url;
use wildmatch::WildMatch;

/// What the host keeps from every process that it starts.
const HOST_ONLY: &str = "CLAUDE_CODE_OAUTH_TOKEN CLAUDE_TRUSTED_DEVICE_TOKEN OTEL_*";

/// Names, and patterns of names, that hold a credential.
const CREDENTIALS: &str = "
    ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_AWS_API_KEY ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_FOUNDRY_API_KEY
    ANTHROPIC_FOUNDRY_AUTH_TOKEN ANTHROPIC_IDENTITY_TOKEN ANTHROPIC_IDENTITY_TOKEN_FILE
    CLAUDE_BRIDGE_OAUTH_TOKEN CLAUDE_CODE_CLIENT_KEY CLAUDE_CODE_CLIENT_KEY_PASSPHRASE CLAUDE_CODE_MESSAGING_TOKEN
    CLAUDE_CODE_OAUTH_REFRESH_TOKEN MCP_CLIENT_SECRET MCP_XAA_IDP_CLIENT_SECRET

    AWS_BEARER_TOKEN_BEDROCK AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE
    AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
    AWS_WEB_IDENTITY_TOKEN_FILE AZURE_AUTH_LOCATION AZURE_CLIENT_CERTIFICATE_PASSWORD AZURE_CLIENT_CERTIFICATE_PATH
    AZURE_CLIENT_SECRET AZURE_FEDERATED_TOKEN_FILE AZURE_PASSWORD IDENTITY_HEADER MSI_SECRET
    CLOUDSDK_AUTH_ACCESS_TOKEN CLOUDSDK_AUTH_ACCESS_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS GOOGLE_GHA_CREDS_PATH
    GOOGLE_OAUTH_ACCESS_TOKEN

    ANACONDA_API_TOKEN BINSTAR_API_TOKEN CARGO_REGISTRIES_*_TOKEN CARGO_REGISTRY_TOKEN CODEARTIFACT_AUTH_TOKEN
    COMPOSER_AUTH CONAN_LOGIN_USERNAME* CONAN_PASSWORD* FLIT_PASSWORD GEM_HOST_API_KEY HATCH_INDEX_AUTH
    MATURIN_PASSWORD MATURIN_PYPI_TOKEN NODE_AUTH_TOKEN NPM_TOKEN POETRY_HTTP_BASIC_* POETRY_PYPI_TOKEN_*
    PYPI_API_TOKEN PYPI_TOKEN TWINE_PASSWORD TWINE_USERNAME UV_PUBLISH_PASSWORD UV_PUBLISH_TOKEN UV_PUBLISH_USERNAME

    ACTIONS_ID_TOKEN_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_URL ACTIONS_RUNTIME_TOKEN ACTIONS_RUNTIME_URL ALL_INPUTS
    DEFAULT_WORKFLOW_TOKEN OVERRIDE_GITHUB_TOKEN SSH_SIGNING_KEY

    CONSUL_HTTP_AUTH CONSUL_HTTP_TOKEN NOMAD_TOKEN SONAR_TOKEN VAULT_AUTH_TOKEN VAULT_ROLE_ID VAULT_SECRET_ID
    VAULT_TOKEN DISCORD_WEBHOOK DISCORD_WEBHOOK_URL MS_TEAMS_WEBHOOK_URI SLACK_WEBHOOK SLACK_WEBHOOK_URL
    TEAMS_WEBHOOK_URL";

/// Addresses and settings that often have a credential in them.
const MAY_EMBED_CREDENTIALS: &str = "
    ALL_PROXY HTTP_PROXY HTTPS_PROXY GIT_CONFIG_KEY_* GIT_CONFIG_PARAMETERS GIT_CONFIG_VALUE_* GOAUTH GOPROXY
    PIP_EXTRA_INDEX_URL PIP_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_INDEX UV_INDEX_URL";

/// Words that make a name look like a secret's, wherever they stand between underscores.
const SECRET_WORDS: &str = "
    *APIKEY *PASSWORD *SECRET *TOKEN AUTH COOKIE CREDENTIAL CREDENTIALS CREDS DSN JWT KEY PASS PASSPHRASE PASSWD PAT
    PWD WEBHOOK";

/// Whether `${name}` reads as empty in a remote server's `url` and `headers`.
pub fn is_blanked(name: &str) -> bool {
    let name = plain(name);
    is_credential(&name) || is_listed(MAY_EMBED_CREDENTIALS, &name)
}

/// Whether no server or helper inherits the variable.
pub fn is_host_only(name: &str) -> bool {
    is_listed(HOST_ONLY, &plain(name))
}

/// Whether the variable is kept from a `headersHelper` that someone else wrote: a project's or a plugin's.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let name = plain(name);
    let has_secret_word = name != "PWD" && name.split('_').any(|word| is_listed(SECRET_WORDS, word));
    let has_password = Url::parse(value).is_ok_and(|url| url.password().is_some());
    is_credential(&name) || has_secret_word || name.contains("CONNECTION_STRING") || has_password
}

/// Case does not count, nor the prefix under which GitHub Actions passes an input.
fn plain(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    name.strip_prefix("INPUT_").map(str::to_owned).unwrap_or(name)
}

fn is_credential(name: &str) -> bool {
    // Bundler keeps the credentials for `gems.example` in `BUNDLE_GEMS__EXAMPLE`.
    let is_for_a_gem_host = is_listed("BUNDLE_*__*", name) && !name.starts_with("BUNDLE_BUILD__");
    is_listed(HOST_ONLY, name) || is_listed(CREDENTIALS, name) || is_for_a_gem_host
}

fn is_listed(patterns: &str, name: &str) -> bool {
    let matches = |pattern: &str| pattern == name || (pattern.contains('*') && WildMatch::new(pattern).matches(name));
    patterns.split_whitespace().any(matches)
}
