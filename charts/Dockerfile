# From the top of the checkout: docker build -f charts/Dockerfile -t parley:dev .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS
ARG TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make install PREFIX=/usr/local DESTDIR=/out

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/usr/local/bin/ /usr/local/bin/
ENV PATH=/usr/local/bin
# A number, because the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
EXPOSE 4318 11800 12800
CMD ["parley", "--help"]
