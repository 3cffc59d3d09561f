package unitdir

import "zaroz.dev/zaroz/internal/userdata"

// MaxUserData is [userdata.MaxSize].
const MaxUserData = userdata.MaxSize

// ParseUserData is [userdata.Parse].
var ParseUserData = userdata.Parse
