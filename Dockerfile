# The Paperclip server. This file has been linted, and has not been built.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package paperclip-server

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/paperclip-server /usr/local/bin/
RUN install --directory --owner 10001 --group 10001 /data
USER 10001:10001
# On this address the server starts only with logins.
ENV PAPERCLIP_HOST=0.0.0.0 PAPERCLIP_DATA_DIR=/data
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["paperclip-server"]
