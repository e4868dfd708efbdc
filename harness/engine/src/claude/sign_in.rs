//! `mcp login` and `mcp logout`.

use super::config::entry::OAuth;
use super::config::layer::Hold;
use super::console::{print_lines, warn};
use super::error::Error;
use super::host::Host;
use super::launch;
use crate::login::{Login, LoginOptions};
use crate::oauth::tokens;
use crate::spec::Remote;
use crate::terminal::Input;

pub async fn login(host: &Host, name: &str, no_browser: bool) -> Result<(), Error> {
    let (remote, oauth) = target(host, name)?;
    if remote.headers.iter().any(|(header, _)| header.eq_ignore_ascii_case("authorization")) {
        return Err(format!("\"{name}\" has an Authorization header in its entry; remove it to use OAuth.").into());
    }
    let callback_port = oauth.callback_port.map(u16::try_from).transpose();
    let callback_port = callback_port.map_err(|_| format!("The oauth.callbackPort of \"{name}\" is above 65535."))?;
    let options = LoginOptions {
        client_name: launch::CLIENT_NAME.to_owned(),
        client_id: oauth.client_id,
        scopes: oauth.scopes.unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        callback_port,
        callback_host: Some("localhost"),
        metadata_url: oauth.auth_server_metadata_url,
        ..LoginOptions::default()
    };
    let failed = |error| format!("Couldn't complete authentication for \"{name}\": {error}");
    let login = Login::begin(&remote, options).await.map_err(failed)?;
    print_lines(["Visit this URL to authorize:".to_owned(), login.url().to_owned()]);
    if !no_browser && let Err(error) = login.open_browser() {
        warn(format!("No browser could be opened: {error}"));
    }
    login.finish(no_browser.then(Input::stdin).as_ref()).await.map_err(failed)?;
    print_lines([format!("Authenticated with \"{name}\".")]);
    Ok(())
}

pub async fn logout(host: &Host, name: &str) -> Result<(), Error> {
    let was_stored = tokens::logout(&target(host, name)?.0).await?;
    print_lines([format!("{} \"{name}\".", if was_stored { "Signed out of" } else { "Not signed in to" })]);
    Ok(())
}

fn target(host: &Host, name: &str) -> Result<(Remote, OAuth), Error> {
    let (config, _) = host.load()?;
    let server = config.server(name)?;
    let Some(entry) = server.entry.remote().filter(|_| launch::signs_in(server.entry.kind)) else {
        return Err(
            format!("\"{name}\" doesn't support OAuth login — it's only available for HTTP and SSE servers.").into()
        );
    };
    if server.hold.is_some_and(|hold| hold != Hold::Disabled) {
        return Err(format!("\"{name}\" cannot be used yet; `claude mcp list` says why.").into());
    }
    Ok((launch::remote(host, &config, server, entry), entry.oauth.clone().unwrap_or_default()))
}
