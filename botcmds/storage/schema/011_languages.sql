create table languages (
    channel text not null,
    subject text not null,
    language text not null,
    is_typed integer not null,
    learned_at integer not null,
    primary key (channel, subject)
) without rowid;
