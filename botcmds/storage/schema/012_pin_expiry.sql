alter table pins add column expires_at integer;
create index pins_expiring on pins (expires_at) where expires_at is not null and removed_at is null;
