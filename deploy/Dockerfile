# From the top of the checkout: docker build -f deploy/Dockerfile -t farecap .

# SQLite needs cgo, so both stages have the same C library.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN go build -ldflags "-s -w -X main.version=$VERSION" -o /farecap ./cmd/farecap \
 && scripts/licences >/THIRD-PARTY-LICENCES.txt \
 && mkdir /data

FROM gcr.io/distroless/base-debian13:nonroot
COPY --from=build /farecap /usr/local/bin/farecap
COPY --from=build /THIRD-PARTY-LICENCES.txt /usr/share/doc/farecap/
COPY --from=build --chown=nonroot:nonroot /data /data
ENV FARECAP_DATA=/data FARECAP_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/farecap"]
CMD ["serve"]
