create table probes (
    id integer primary key autoincrement,
    channel text not null,
    chat text not null,
    thread text not null,
    user text not null,
    started_at integer not null,
    is_capped integer not null,
    stop_asked integer not null default 0,
    run text
);
create index probes_of_chat on probes (channel, chat, thread, id);
create index probes_by_time on probes (started_at);
create table probe_sessions (
    session_key text not null,
    session_id text not null,
    primary key (session_key, session_id)
);
create table overnights (
    channel text not null,
    chat text not null,
    thread text not null,
    details text not null,
    session_key text not null,
    session_id text not null,
    language text not null,
    noted_at integer not null,
    due_at integer not null,
    primary key (channel, chat, thread)
);
create index overnights_by_time on overnights (due_at);
