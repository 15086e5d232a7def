create table events (
    id integer primary key,
    at integer not null,
    kind text not null,
    channel text not null,
    chat text not null,
    thread text not null,
    user text not null,
    way text not null,
    command text not null,
    outcome text not null,
    detail text not null
);
create index events_at on events (at);
create index events_of_chat on events (channel, chat, thread, at) where kind != 'command';

create table deliveries (
    channel text not null,
    chat text not null,
    account text not null,
    way text not null,
    event_id text not null,
    user text not null,
    digest text not null,
    sent_at integer,
    is_paired integer not null,
    at integer not null,
    primary key (channel, chat, account, way, event_id)
) without rowid;
create index deliveries_unpaired on deliveries (channel, chat, digest, way, sent_at) where not is_paired;

create table confirmations (
    code text primary key,
    channel text not null,
    chat text not null,
    thread text not null,
    user text not null,
    command text not null,
    arguments text not null,
    payload text not null,
    expires_at integer not null
);

create table facts (
    name text primary key,
    value text not null
);
