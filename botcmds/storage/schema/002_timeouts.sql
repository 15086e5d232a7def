create table timeouts (
    id integer primary key autoincrement,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    thread_alias text collate nocase,
    minutes integer,
    set_by text not null,
    set_at integer not null,
    unique (channel, chat, thread)
);
create index timeouts_of_thread on timeouts (channel, thread);
