alter table pins add column is_personal integer not null default 0;
create index pins_personal on pins (agent) where is_personal and removed_at is null;
update pins set state = 'pinned' where state = 'survived';
update pins
set state = 'forgotten', removed_by = coalesce(json_extract(nullif(owner_chat, ''), '$.channel') || ':' || user, '')
where state = 'erased';

alter table pin_notices add column pin_ids text not null default '[]';

create table pin_choices (
    person text not null,
    agent text not null,
    target text not null,
    readers text not null,
    primary key (person, agent)
) without rowid;
