//! `moodnet serve`.

use std::path::Path;

use moodnet::DeviceChoice;
use moodnet_web::{ServeError, Server, Settings};

use super::arguments::Serve;
use crate::{Completion, UsageError, models, print};

pub fn run(arguments: &Serve, path: &Path, device: DeviceChoice) -> anyhow::Result<Completion> {
    // It is parsed here, because clap would repeat a refused token in its message.
    let token = arguments.token.as_deref().map(str::parse).transpose().map_err(UsageError)?;
    let load_model = move |name: &Path| models::load_onto(name, device);
    let settings = Settings {
        address: (arguments.host, arguments.port).into(),
        host_names: arguments.allow_host.clone(),
        token,
        upload_mib: arguments.max_upload,
        load_model: Box::new(load_model),
        ..Settings::new(path.into())
    };
    let server = Server::bind(settings).map_err(|error| match error {
        ServeError::Library(error) => anyhow::Error::from(error),
        error => error.into(),
    })?;
    if !path.exists() {
        print::message(&format!(
            "There is no index at {} yet. The page fills once `moodnet scan FOLDER` runs.",
            path.display()
        ));
    }
    if arguments.host.is_unspecified() {
        print::message("Other machines use this one's address in place of 127.0.0.1.");
    }
    print::message("Open this in a browser. Ctrl-C stops the server.");
    anstream::println!("{}", server.url());
    server.run(&print::warning)?;
    Ok(Completion::Whole)
}
