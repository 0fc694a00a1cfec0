module github.com/sidehare/sidehare/tests/conformance/drivers/go

go 1.26.0

require (
	github.com/sidehare/sidehare/client-stubs/go v0.0.0
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260817212433-ac3dfec99bb1
)

require (
	github.com/google/uuid v1.6.0 // indirect
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.48.0 // indirect
	golang.org/x/text v0.42.0 // indirect
	google.golang.org/grpc v1.85.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/sidehare/sidehare/client-stubs/go => ../../../../client-stubs/go
