mod api;
mod reference;
