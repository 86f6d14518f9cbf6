use serde::Deserialize;
use upheld::{Check, Contract, Format};

use crate::input::{Input, WorldPlace};
use crate::{Blobs, Error};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    #[serde(default)]
    input: Input,
    world: Option<WorldPlace>,
}

pub(crate) fn check(contract: &Contract, request: &Request, mut blobs: Blobs) -> Result<String, Error> {
    let world = request.world.as_ref().map(|world| world.read(contract, &mut blobs)).transpose()?;
    let check = Check::new(contract).every_rule().input(request.input.settings()?);
    let check = world.as_ref().map_or(check, |(name, world)| check.world(name, world));
    crate::written(|out| Ok(check.write(&request.input.sources(&mut blobs), Format::Explained, out).map(drop)?))
}
