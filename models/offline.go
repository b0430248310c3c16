package models

// The offline models answer in process, by rules. No other model may take their names.
const (
	DemoSmall = "demo-small"
	DemoLarge = "demo-large"
)

// IsOffline reports whether a model is one of the offline ones.
func IsOffline(model string) bool { return model == DemoSmall || model == DemoLarge }

// OfflineModelsSQL is the offline models' names as a list for SQL's IN.
const OfflineModelsSQL = "('" + DemoSmall + "', '" + DemoLarge + "')"
