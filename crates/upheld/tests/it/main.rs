mod api;
mod language;
mod reference;
