// A login is a signed JWT that is split between two cookies. Neither is of any use without the other.

/**
 * Says who is signed in, and expires with the login. Every tab can read and remove it with no network, so a page that
 * is offline still knows whom to show, and can sign them out for good.
 */
export const CLAIMS_COOKIE = 'login_claims'

/** Proves that the claims are true. No script can read it. */
export const SIGNATURE_COOKIE = 'login_signature'
